#include "io/results/output_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/files.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

namespace fs = std::filesystem;

constexpr std::array kResultFiles{"result.h5",     "units.csv",      "clusters.csv",   "shared.csv",
                                  "contrasts.csv", "membership.csv", "candidates.csv", "segments.csv",
                                  "bootstrap.csv", "path.csv",       "trace.csv",      "report.html",
                                  "summary.json"};

}  // namespace

OutputFolder::OutputFolder(const Communicator& comm, const std::string& path, bool replace,
                           const std::vector<std::string>& inputs)
    : comm_(comm), path_(path), staging_(path_ / ".pairfuse-staging") {
  try {
    comm_.together([&] {
      if (comm_.rank() != 0) return;
      refuse_inputs(inputs);
      claim(replace);
    });
    if (comm_.any(access(staging_.c_str(), W_OK) != 0)) {
      throw InputError(fmt::format(
          "--out: not every rank can write to {}; it must be on a file system that all nodes share", path));
    }
  } catch (...) {
    let_go();
    throw;
  }
}

bool OutputFolder::is_result_name(const fs::path& name) {
  return name == kCheckpoint || name == std::string(kCheckpoint) + ".partial" ||
         std::ranges::count(kResultFiles, name) > 0;
}

bool OutputFolder::has_results() const {
  return std::ranges::any_of(kResultFiles, [&](const char* name) { return fs::exists(path_ / name); });
}

void OutputFolder::refuse_inputs(const std::vector<std::string>& inputs) const {
  std::error_code missing;
  for (const std::string& input : inputs) {
    // The file may be reached through a link, and the link itself may lie in the folder.
    for (const fs::path& file : {fs::absolute(input, missing), fs::canonical(input, missing)}) {
      if (fs::equivalent(file.parent_path(), staging_, missing) ||
          (is_result_name(file.filename()) && fs::equivalent(file.parent_path(), path_, missing))) {
        throw InputError(
            fmt::format("--out: the results would replace the input {}; choose another folder", input));
      }
    }
  }
}

void OutputFolder::claim(bool replace) {
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("--out: {}: {}", path_.string(), cause));
  };
  std::error_code error;
  made_ = fs::create_directories(path_, error);
  if (error) refuse(error.message());
  descriptor_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) refuse(std::strerror(errno));
  // Some cluster file systems have no locks; the run then goes on without one.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse("another pairfuse job is writing there");
  locked_ = true;
  if (!replace && fs::exists(checkpoint(), error))
    refuse(
        "it has the checkpoint of an unfinished run; give --resume to go on from it, or --force to start "
        "again");
  for (const char* name : kResultFiles) {
    if (!replace && fs::exists(path_ / name, error))
      refuse(fmt::format("it already has {}; give --force to replace the earlier results", name));
  }
  fs::remove_all(staging_, error);
  fs::create_directory(staging_, error);
  if (error) refuse(error.message());
}

void OutputFolder::commit(bool keep_checkpoint) {
  comm_.together([&] {
    if (comm_.rank() != 0) return;
    // A checkpoint stands for long work, which a power cut must not take along with unwritten results.
    const bool has_checkpoint = fs::exists(checkpoint());
    const auto secure = [&](const fs::path& written) {
      if (has_checkpoint && !sync_to_disk(written))
        throw Error(fmt::format("{}: {}", written.string(), std::strerror(errno)));
    };
    for (const fs::directory_entry& file : fs::directory_iterator(staging_)) secure(file);
    for (auto name = kResultFiles.rbegin(); name != kResultFiles.rend(); ++name) fs::remove(path_ / *name);
    for (const char* name : kResultFiles) {
      if (fs::exists(staging_ / name)) fs::rename(staging_ / name, path_ / name);
    }
    secure(path_);
    fs::remove(checkpoint() + ".partial");
    if (!keep_checkpoint) fs::remove(checkpoint());
  });
}

void OutputFolder::let_go() noexcept {
  std::error_code ignored;
  if (locked_) fs::remove_all(staging_, ignored);
  if (locked_ && made_) fs::remove(path_, ignored);
  if (descriptor_ >= 0) close(descriptor_);
}

OutputFolder::~OutputFolder() { let_go(); }

}  // namespace pairfuse
