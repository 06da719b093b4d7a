// Preloaded into the program by tests/cli/hooks.py, so that no test depends on how fast it runs.
#include <dlfcn.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

std::atomic<int> caught = 0;

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// The first process to make the mark waits for a signal to stop, and hands that to the program.
void hold(const char* mark) {
  struct sigaction note {};
  struct sigaction usr1 {};
  struct sigaction term {};
  note.sa_handler = [](int signal) { caught = signal; };
  sigaction(SIGUSR1, &note, &usr1);
  sigaction(SIGTERM, &note, &term);
  if (mkdir(mark, 0700) == 0) {
    while (caught == 0) usleep(1000);
  }
  sigaction(SIGUSR1, &usr1, nullptr);
  sigaction(SIGTERM, &term, nullptr);
  if (caught != 0) raise(caught);
}

void count_change_of(const char* path) {
  static int changes = 0;
  const char* name = std::getenv("HOLD_AT");
  const char* count = std::getenv("HOLD_COUNT");
  const char* mark = std::getenv("HOLD_MARK");
  if (name == nullptr || count == nullptr || mark == nullptr) return;
  if (fnmatch(name, path, 0) == 0 && ++changes == std::strtol(count, nullptr, 10)) hold(mark);
}

void count_change_of(int descriptor) {
  std::array<char, 32> link{};
  std::array<char, 4096> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  if (readlink(link.data(), path.data(), path.size() - 1) > 0) count_change_of(path.data());
}

void count_rename() {
  static int renames = 0;
  const char* last = std::getenv("KILL_AT_RENAME");
  if (last != nullptr && ++renames == std::strtol(last, nullptr, 10)) raise(SIGKILL);
}

}  // namespace

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  count_change_of(descriptor);
  return real<decltype(pwrite)>("pwrite")(descriptor, bytes, count, offset);
}

ssize_t pwritev(int descriptor, const iovec* pieces, int count, off_t offset) {
  count_change_of(descriptor);
  return real<decltype(pwritev)>("pwritev")(descriptor, pieces, count, offset);
}

int rename(const char* from, const char* to) noexcept {
  const int status = real<decltype(rename)>("rename")(from, to);
  if (status == 0) count_change_of(to);
  count_rename();
  return status;
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
  const int status = real<decltype(renameat2)>("renameat2")(from_folder, from, to_folder, to, flags);
  count_rename();
  return status;
}

int symlink(const char* target, const char* name) noexcept {
  if (std::getenv("NO_LINKS") == nullptr) return real<decltype(symlink)>("symlink")(target, name);
  errno = EPERM;
  return -1;
}

int flock(int descriptor, int operation) noexcept {
  // As on NFS, where the lock of a folder is not seen from other machines.
  if (struct stat file{}; fstat(descriptor, &file) == 0 && S_ISDIR(file.st_mode)) return 0;
  if (std::getenv("NO_LOCKS") == nullptr) return real<int(int, int)>("flock")(descriptor, operation);
  errno = ENOLCK;
  return -1;
}

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  timespec time{};
  if (std::getenv("NO_TIME") == nullptr) clock_gettime(CLOCK_MONOTONIC, &time);
  return time_point(seconds(time.tv_sec) + nanoseconds(time.tv_nsec));
}
