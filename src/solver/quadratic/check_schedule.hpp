#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace pairfuse {

/// Says when a certificate, which costs as much as ten sweeps or more, is likely to succeed.
class CheckSchedule {
 public:
  CheckSchedule(double tolerance, bool is_concave) : tolerance_(tolerance), is_concave_(is_concave) {}

  [[nodiscard]] bool is_due(std::int64_t sweeps, double estimate) const {
    // Under a concave penalty, clusters go on merging for long, and the polish of a check speeds them on.
    const bool overdue = sweeps >= 150 + (is_concave_ ? last_sweeps_ * 9 / 8 : last_sweeps_ * 5 / 2);
    return estimate * gap_per_estimate_ <= tolerance_ || overdue;
  }

  void failed(std::int64_t sweeps, double estimate, double gap) {
    // A wrongly fused edge can make one certificate far worse than the next, so its lesson is capped.
    gap_per_estimate_ = std::min(gap / estimate, 6 * std::max(gap_per_estimate_, tolerance_ / estimate));
    if (gap < 0.7 * best_gap_) {
      best_gap_ = gap;
      best_sweeps_ = sweeps;
    }
    last_sweeps_ = sweeps;
  }

  [[nodiscard]] bool has_failed() const { return last_sweeps_ > 0; }
  /// True if the last half of the sweeps has gained little.
  [[nodiscard]] bool has_stalled() const { return last_sweeps_ > 2 * best_sweeps_ + 100; }

 private:
  double tolerance_;
  bool is_concave_;
  double gap_per_estimate_ = 1.5;
  double best_gap_ = std::numeric_limits<double>::infinity();
  std::int64_t best_sweeps_ = 0;
  std::int64_t last_sweeps_ = 0;
};

}  // namespace pairfuse
