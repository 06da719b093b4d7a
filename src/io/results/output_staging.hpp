#pragma once

#include <filesystem>
#include <span>
#include <string>

/// Replaces several files of a folder in one step, and leaves its other files alone.
///
/// The new files are written in a staging folder within it. Each name first becomes a symbolic link, through
/// the staging folder's link `current`, to its old file. One rename then turns `current` to the new files,
/// and they take the links' places one by one. At every moment the names show all old files or all new ones.
namespace pairfuse {

using FileNames = std::span<const char* const>;

/// Makes a staging folder of a new name, and returns the folder in it for the new files.
std::filesystem::path make_staging(const std::filesystem::path& folder);
bool is_staging_name(const std::string& name);

/// Each of `names` is replaced by its file in `staged`, or removed if it has none. Where the file system has
/// no links, the old files are removed first, and the last name is the first to go and the last to come.
void switch_to_staged(const std::filesystem::path& folder, const std::filesystem::path& staged,
                      FileNames names);

/// Puts the files in the links' places, and removes all staging folders, those of killed runs too.
void clear_staging(const std::filesystem::path& folder, FileNames names);

}  // namespace pairfuse
