#pragma once

#include <filesystem>
#include <string>

#include "parallel/communicator.hpp"

namespace pairfuse {

/// The folder of one run's results, held against other runs for as long as this lives. Files are written in a
/// staging folder within it and moved out together. Making it and `commit` are collective.
class OutputFolder {
 public:
  /// Throws InputError if the folder cannot be used, or holds results or a checkpoint and `replace` is not
  /// set.
  OutputFolder(const Communicator& comm, const std::string& path, bool replace);
  /// Removes what was staged but not committed, and the folder too if this run made it and it is empty.
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  [[nodiscard]] std::string staged(std::string_view name) const { return staging_ / name; }
  [[nodiscard]] std::string checkpoint() const { return path_ / "checkpoint.bin"; }

  /// Replaces any earlier results by the staged files. summary.json goes last, so a folder that has it is
  /// whole. The checkpoint is then removed, unless it is to be kept.
  void commit(bool keep_checkpoint);

 private:
  void claim(bool replace);
  void let_go() noexcept;

  Communicator comm_;
  std::filesystem::path path_;
  std::filesystem::path staging_;
  int descriptor_ = -1;  // Rank 0 holds the lock by it.
  bool made_ = false;
  bool locked_ = false;
};

}  // namespace pairfuse
