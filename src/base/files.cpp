#include "base/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace pairfuse {
namespace {

template <class Byte, class Call>
bool transfer_all(Call call, int descriptor, std::span<Byte> bytes, Global offset) {
  while (!bytes.empty()) {
    const ssize_t done = call(descriptor, bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    bytes = bytes.subspan(done);
    offset += done;
  }
  return true;
}

}  // namespace

bool write_at(int descriptor, std::span<const std::byte> bytes, Global offset) {
  if (bytes.empty()) return true;
  // Without a lock, an NFS client may write whole pages, and so overwrite another's bytes. File systems that
  // have no locks do not do that.
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = offset;
  range.l_len = std::ssize(bytes);
  fcntl(descriptor, F_SETLKW, &range);
  if (!transfer_all(pwrite, descriptor, bytes, offset)) return false;
  range.l_type = F_UNLCK;
  fcntl(descriptor, F_SETLK, &range);
  return true;
}

bool read_at(int descriptor, std::span<std::byte> bytes, Global offset) {
  return transfer_all(pread, descriptor, bytes, offset);
}

bool reserve_bytes(const std::string& path, Global first, Global end) {
  if (end <= first) return true;
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return false;
  errno = posix_fallocate(descriptor, first, end - first);
  const bool reserved = errno == 0;
  return close(descriptor) == 0 && reserved;
}

bool sync_to_disk(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  // EINVAL: this file system has no such thing for a folder.
  const bool synced = fsync(descriptor) == 0 || errno == EINVAL;
  return close(descriptor) == 0 && synced;
}

bool is_locked_for_writing(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(descriptor);
  return locked;
}

}  // namespace pairfuse
