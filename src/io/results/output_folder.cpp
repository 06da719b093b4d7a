#include "io/results/output_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/files.hpp"
#include "io/results/output_staging.hpp"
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
    : comm_(comm), path_(path) {
  try {
    comm_.together([&] {
      if (comm_.rank() != 0) return;
      refuse_inputs(inputs);
      claim(replace);
    });
    staged_ = comm_.broadcast(staged_.string(), 0);
    if (comm_.any(access(staged_.c_str(), W_OK) != 0)) {
      throw InputError(fmt::format(
          "--out: not every rank can write to {}; it must be on a file system that all nodes share", path));
    }
  } catch (...) {
    let_go();
    throw;
  }
}

std::span<const char* const> OutputFolder::result_files() { return kResultFiles; }

bool OutputFolder::is_result_name(const fs::path& name) {
  return name == kCheckpoint || is_temporary_name(name, kCheckpoint) || name == OutputLock::kName ||
         is_staging_name(name) || std::ranges::count(kResultFiles, name) > 0;
}

bool OutputFolder::has_results() const {
  return std::ranges::any_of(kResultFiles, [&](const char* name) { return fs::exists(path_ / name); });
}

void OutputFolder::refuse_inputs(const std::vector<std::string>& inputs) const {
  std::error_code missing;
  for (const std::string& input : inputs) {
    // The file may be reached through a link, and the link itself may lie in the folder.
    for (fs::path file : {fs::absolute(input, missing), fs::canonical(input, missing)}) {
      for (; file.has_relative_path(); file = file.parent_path()) {
        if (!is_result_name(file.filename()) || !fs::equivalent(file.parent_path(), path_, missing)) continue;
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
  lock_.emplace(path_);
  clear_staging(path_, kResultFiles);
  if (!replace && fs::exists(checkpoint(), error))
    refuse(
        "it has the checkpoint of an unfinished run; give --resume to go on from it, or --force to start "
        "again");
  for (const char* name : kResultFiles) {
    if (!replace && fs::exists(path_ / name, error))
      refuse(fmt::format("it already has {}; give --force to replace the earlier results", name));
  }
  staged_ = make_staging(path_);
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
    for (const fs::directory_entry& file : fs::directory_iterator(staged_)) secure(file);
    switch_to_staged(path_, staged_, kResultFiles);
    clear_staging(path_, kResultFiles);
    secure(path_);
    remove_temporaries(checkpoint());
    if (!keep_checkpoint) fs::remove(checkpoint());
  });
}

void OutputFolder::let_go() noexcept {
  if (!lock_) return;
  try {
    clear_staging(path_, kResultFiles);
  } catch (const std::exception&) {
    // The links still show a whole result, and the next run here clears them.
    made_ = false;
  }
  lock_.reset();
  std::error_code ignored;
  if (made_) fs::remove(path_, ignored);
}

OutputFolder::~OutputFolder() { let_go(); }

}  // namespace pairfuse
