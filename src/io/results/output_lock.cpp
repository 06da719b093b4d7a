#include "io/results/output_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "pairfuse/error.hpp"

namespace pairfuse {

OutputLock::OutputLock(const std::filesystem::path& folder) : path_(folder / kName) {
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("--out: {}: {}", folder.string(), cause));
  };
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor_ < 0) refuse(std::strerror(errno));
  // Some cluster file systems have no locks; the run then goes on without one.
  const bool is_held = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  // A run that was just ending may have removed the file since it was opened.
  struct stat opened {};
  struct stat named {};
  if (!is_held && fstat(descriptor_, &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
      opened.st_ino == named.st_ino)
    return;
  close(descriptor_);
  refuse("another pairfuse job is writing there");
}

OutputLock::~OutputLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace pairfuse
