#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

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
      fmt::format("{}{:.1f} s: fit {} of {}, λ = {:.4g}, iteration {}, error about {:.1e}{}",
                  is_live_ ? kClearLine : "", now, progress.fit + 1, progress.fits, progress.lambda,
                  progress.iterations, progress.gap, is_live_ ? "" : "\n");
  std::fputs(line.c_str(), stderr);
}

}  // namespace pairfuse
