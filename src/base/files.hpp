#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/buffer.hpp"

/// POSIX calls, taken to their end. Each returns false on failure, with the cause in errno.
namespace pairfuse {

/// Other machines may be writing other parts of the file meanwhile.
bool write_at(int descriptor, std::span<const std::byte> bytes, Global offset);
bool read_at(int descriptor, std::span<std::byte> bytes, Global offset);

/// Claims disk space for these bytes of a file.
bool reserve_bytes(const std::string& path, Global first, Global end);

/// Waits until a file, or a folder's list of files, would survive a power cut.
bool sync_to_disk(const std::string& path);

/// True if a process holds the file's exclusive `flock`, as a writer of HDF5 does.
bool is_locked_for_writing(const std::string& path);

}  // namespace pairfuse
