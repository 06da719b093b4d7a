#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <string_view>
#include <vector>

namespace pairfuse {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kRandomDigits = 16;
constexpr std::string_view kTemporary = ".partial";

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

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

int open_latest(const fs::path& path) {
  // Opening the folder makes an NFS client check the names that it remembers there.
  if (const int folder = open(folder_of(path).c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) close(folder);
  return open(path.c_str(), O_RDONLY | O_CLOEXEC);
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

std::string temporary_name(const std::string& path) {
  std::random_device device;
  return fmt::format("{}.{:0{}x}{}", path, std::uniform_int_distribution<std::uint64_t>()(device),
                     kRandomDigits, kTemporary);
}

bool is_temporary_name(const std::string& name, const std::string& path) {
  return name.size() == path.size() + 1 + kRandomDigits + kTemporary.size() && name.starts_with(path + '.') &&
         name.ends_with(kTemporary);
}

void remove_temporaries(const fs::path& path) {
  // Whatever cannot be removed only takes room.
  std::error_code ignored;
  const std::vector<fs::path> files(fs::directory_iterator(folder_of(path), ignored), {});
  for (const fs::path& file : files) {
    if (is_temporary_name(file.filename(), path.filename())) fs::remove_all(file, ignored);
  }
}

}  // namespace pairfuse
