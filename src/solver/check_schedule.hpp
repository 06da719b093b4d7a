#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace pairfuse {

/// Says when a certificate, which costs as much as ten sweeps or more, is likely to succeed, and what the
/// failed ones say about progress.
class CheckSchedule {
 public:
  CheckSchedule(double tolerance, bool is_concave)
      : tolerance_(tolerance), spacing_(is_concave ? kConcaveSpacing : kConvexSpacing) {}

  [[nodiscard]] bool is_due(std::int64_t sweeps, double estimate) const {
    return estimate * gap_per_estimate_ <= tolerance_ ||
           static_cast<double>(sweeps) >= kLongestWait + spacing_ * static_cast<double>(last_sweeps_);
  }

  void failed(std::int64_t sweeps, double estimate, double gap) {
    gap_per_estimate_ =
        std::min(gap / estimate, kMostCaution * std::max(gap_per_estimate_, tolerance_ / estimate));
    if (gap < kProgress * best_gap_) {
      best_gap_ = gap;
      best_sweeps_ = sweeps;
    }
    last_sweeps_ = sweeps;
  }

  [[nodiscard]] bool has_failed() const { return last_sweeps_ > 0; }
  /// True if the last half of the sweeps has made no progress.
  [[nodiscard]] bool is_slow() const { return last_sweeps_ > 2 * best_sweeps_ + kFewSweeps; }
  /// True if the last nine tenths have made none.
  [[nodiscard]] bool has_stalled() const { return last_sweeps_ > 10 * best_sweeps_ + kManySweeps; }

 private:
  // The estimate may stay high for what the polish would mend, so a check is made anyway after this many
  // sweeps and a multiple of those at the last one. Under a concave penalty, each check speeds the merging
  // on.
  static constexpr double kLongestWait = 150;
  static constexpr double kConvexSpacing = 2.5;
  static constexpr double kConcaveSpacing = 1.125;
  // A wrongly fused edge can make one certificate far worse than the next, so its lesson is capped.
  static constexpr double kMostCaution = 6;
  // A gap counts as progress if it is below this share of the best so far.
  static constexpr double kProgress = 0.7;
  static constexpr std::int64_t kFewSweeps = 100;
  static constexpr std::int64_t kManySweeps = 10000;

  double tolerance_;
  double spacing_;
  double gap_per_estimate_ = 1.5;
  double best_gap_ = std::numeric_limits<double>::infinity();
  std::int64_t best_sweeps_ = 0;
  std::int64_t last_sweeps_ = 0;
};

}  // namespace pairfuse
