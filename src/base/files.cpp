#include "base/files.hpp"

#include <fcntl.h>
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
  return transfer_all(pwrite, descriptor, bytes, offset);
}

bool read_at(int descriptor, std::span<std::byte> bytes, Global offset) {
  return transfer_all(pread, descriptor, bytes, offset);
}

bool sync_to_disk(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  // EINVAL: this file system has no such thing for a folder.
  const bool synced = fsync(descriptor) == 0 || errno == EINVAL;
  return close(descriptor) == 0 && synced;
}

}  // namespace pairfuse
