#include "cli/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "session/progress.hpp"

namespace pairfuse {
namespace {

constexpr double kLiveInterval = 0.1;
constexpr double kFirstLogInterval = 2;
constexpr double kLongestLogInterval = 60;
constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

// mpirun gives its ranks a pipe for standard error, so its output is always the log's.
ProgressLine::ProgressLine()
    : is_live_(isatty(STDERR_FILENO) != 0), next_time_(is_live_ ? kLiveInterval : kFirstLogInterval) {}

ProgressLine::~ProgressLine() {
  if (is_live_ && has_shown_) std::fputs(kClearLine, stderr);
}

void ProgressLine::show(const Progress& progress) {
  const double now = clock_.seconds();
  if (now < next_time_) return;
  next_time_ = now + (is_live_ ? kLiveInterval : std::clamp(now / 4, kFirstLogInterval, kLongestLogInterval));
  has_shown_ = true;
  const std::string line =
      is_live_ ? kClearLine + progress_text(now, progress) : progress_text(now, progress) + "\n";
  std::fputs(line.c_str(), stderr);
}

}  // namespace pairfuse
