#include "io/results/output_staging.hpp"

#include <fcntl.h>

#include <cstdio>

#include "base/files.hpp"

namespace pairfuse {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStem = ".pairfuse";

/// Makes `name` a link, in one step.
void set_link(const fs::path& staging, const fs::path& name, const fs::path& target) {
  fs::create_symlink(target, staging / "link");
  fs::rename(staging / "link", name);
}

void replace_link(const fs::path& file, const fs::path& link) {
#ifdef RENAME_EXCHANGE
  // ext4 writes out a file that replaces another, which takes half as long again as making it.
  if (renameat2(AT_FDCWD, file.c_str(), AT_FDCWD, link.c_str(), RENAME_EXCHANGE) == 0) return;
#endif
  fs::rename(file, link);
}

/// Lets `current` show the folder's files as they are. False if the file system has no links.
bool link_to_old_files(const fs::path& folder, const fs::path& staging, FileNames names) {
  fs::create_directory(staging / "old");
  std::error_code error;
  fs::create_directory_symlink("old", staging / "current", error);
  for (const char* name : names) {
    if (!error && fs::exists(folder / name))
      fs::create_hard_link(fs::canonical(folder / name), staging / "old" / name, error);
  }
  return !error;
}

}  // namespace

fs::path make_staging(const fs::path& folder) {
  fs::path staged = fs::path(temporary_name(folder / kStem)) / "new";
  fs::create_directories(staged);
  return staged;
}

bool is_staging_name(const std::string& name) { return is_temporary_name(name, kStem); }

void switch_to_staged(const fs::path& folder, const fs::path& staged, FileNames names) {
  const fs::path staging = staged.parent_path();
  if (link_to_old_files(folder, staging, names)) {
    for (const char* name : names) {
      if (fs::exists(folder / name) || fs::exists(staged / name))
        set_link(staging, folder / name, staging.filename() / "current" / name);
    }
    set_link(staging, staging / "current", staged.filename());
    return;
  }
  for (auto name = names.rbegin(); name != names.rend(); ++name) fs::remove(folder / *name);
  for (const char* name : names) {
    if (fs::exists(staged / name)) fs::rename(staged / name, folder / name);
  }
}

void clear_staging(const fs::path& folder, FileNames names) {
  for (const char* name : names) {
    const fs::path link = folder / name;
    if (!fs::is_symlink(link)) continue;
    const fs::path target = fs::read_symlink(link);
    if (!is_staging_name(*target.begin())) continue;
    if (fs::exists(link)) {
      replace_link(folder / target, link);
    } else {
      fs::remove(link);
    }
  }
  remove_temporaries(folder / kStem);
}

}  // namespace pairfuse
