#pragma once

#include <filesystem>

namespace pairfuse {

/// Holds a folder against other runs for as long as it lives, by the lock of a file in it. The lock of the
/// folder itself would reach no other machine on NFS and Lustre.
class OutputLock {
 public:
  static constexpr const char* kName = ".pairfuse-lock";

  /// Throws InputError if another run holds the folder, or the file cannot be made.
  explicit OutputLock(const std::filesystem::path& folder);
  ~OutputLock();
  OutputLock(const OutputLock&) = delete;
  OutputLock& operator=(const OutputLock&) = delete;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace pairfuse
