#pragma once

#include <string>

#include "parallel/communicator.hpp"

namespace pairfuse {

/// A single output file, written under another name and then moved into place, so that it appears whole.
class OutputFile {
 public:
  /// Collective. Throws InputError if the file cannot be made, exists and `replace` is not set, is one of the
  /// `inputs`, or belongs to a stored result.
  OutputFile(const Communicator& comm, std::string path, bool replace,
             const std::vector<std::string>& inputs = {});
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  [[nodiscard]] const std::string& staged() const { return staged_; }
  /// Collective.
  void commit() const;

 private:
  Communicator comm_;
  std::string path_;
  std::string staged_;
};

}  // namespace pairfuse
