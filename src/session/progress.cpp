#include "session/progress.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <mutex>

#include "base/stopwatch.hpp"

namespace pairfuse {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};
/// A fit that ends sooner needs no sign of life.
constexpr double kFirstLineSeconds = 2;
constexpr double kLineSeconds = 0.5;

/// The latest report of a running fit, which one thread makes and another reads.
class LatestProgress {
 public:
  void set(const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
    reported_ = clock_.seconds();
  }

  /// Empty unless a line is due.
  std::string line() {
    const std::scoped_lock lock(mutex_);
    const double now = clock_.seconds();
    if (now < next_line_) return "";
    next_line_ = now + kLineSeconds;
    if (!progress_) return fmt::format("{:.1f} s: preparing the data and the graph", now);
    // The selection makes no reports.
    if (progress_->fit + 1 >= progress_->fits && now > reported_ + kFirstLineSeconds)
      return fmt::format("{:.1f} s: finishing the path, and choosing the result", now);
    return progress_text(now, *progress_);
  }

 private:
  std::mutex mutex_;
  Stopwatch clock_;
  std::optional<Progress> progress_;
  double reported_ = 0;
  double next_line_ = kFirstLineSeconds;
};

}  // namespace

std::string progress_text(double seconds, const Progress& progress) {
  return fmt::format("{:.1f} s: fit {} of {}, λ = {:.4g}, iteration {}, error about {:.1e}", seconds,
                     progress.fit + 1, progress.fits, progress.lambda, progress.iterations, progress.gap);
}

void run_polling(Options& options, const Poll& poll, const std::function<void()>& work) {
  const auto latest = std::make_shared<LatestProgress>();
  const auto stop = std::make_shared<std::atomic<bool>>(false);
  options.progress = [latest](const Progress& progress) { latest->set(progress); };
  options.stop_requested = [stop] { return stop->load(); };
  std::future<void> done = std::async(std::launch::async, work);
  try {
    while (done.wait_for(kPollInterval) != std::future_status::ready) {
      if (poll) poll(latest->line());
    }
  } catch (...) {
    *stop = true;
    done.wait();
    throw;
  }
  done.get();
}

}  // namespace pairfuse
