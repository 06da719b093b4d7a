#include "io/results/output_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/files.hpp"
#include "io/results/output_folder.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {

OutputFile::OutputFile(const Communicator& comm, std::string path, bool replace,
                       const std::vector<std::string>& inputs)
    : comm_(comm), path_(std::move(path)), staged_(comm.broadcast(temporary_name(path_), 0)) {
  comm_.together([&] {
    if (comm_.rank() != 0) return;
    if (path_.empty()) throw InputError("--out needs a file's name");
    const std::filesystem::file_status status = std::filesystem::status(path_);
    if (exists(status) && !is_regular_file(status))
      throw InputError(fmt::format("--out: {} is not a regular file", path_));
    const std::filesystem::path target = std::filesystem::absolute(path_);
    if (OutputFolder::is_result_name(target.filename()) && exists(target.parent_path() / "result.h5"))
      throw InputError(fmt::format("--out: {} is part of a stored result; choose another name", path_));
    std::error_code missing;
    if (std::ranges::any_of(inputs,
                            [&](const std::string& input) { return equivalent(target, input, missing); }))
      throw InputError(fmt::format("--out: {} is an input of this command; choose another name", path_));
    if (exists(status) && !replace)
      throw InputError(fmt::format("--out: {} exists; give --force to replace it", path_));
    if (!std::ofstream(staged_)) throw InputError(fmt::format("--out: {}: {}", path_, std::strerror(errno)));
  });
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (comm_.rank() == 0) std::filesystem::remove(staged_, ignored);
}

void OutputFile::commit() const {
  comm_.together([&] {
    if (comm_.rank() == 0) std::filesystem::rename(staged_, path_);
  });
}

}  // namespace pairfuse
