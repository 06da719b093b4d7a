#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "base/buffer.hpp"

/// Files that several machines share. A call that returns false on failure leaves the cause in errno.
namespace pairfuse {

/// Other machines may be writing other parts of the file meanwhile.
bool write_at(int descriptor, std::span<const std::byte> bytes, Global offset);
bool read_at(int descriptor, std::span<std::byte> bytes, Global offset);

/// Opens a file for reading that another machine may have just made or replaced. Negative on failure.
int open_latest(const std::filesystem::path& path);

/// Waits until a file, or a folder's list of files, would survive a power cut.
bool sync_to_disk(const std::string& path);

/// True if a process holds the file's exclusive `flock`, as a writer of HDF5 does.
bool is_locked_for_writing(const std::string& path);

/// A name beside `path` that has never been used. An NFS client remembers for up to a minute which file a
/// name stood for, and so would write to an earlier one.
std::string temporary_name(const std::string& path);
/// True if `temporary_name(path)` could give this name.
bool is_temporary_name(const std::string& name, const std::string& path);
/// Removes the files and folders of such names, which killed runs have left behind.
void remove_temporaries(const std::filesystem::path& path);

}  // namespace pairfuse
