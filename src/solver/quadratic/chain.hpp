#pragma once

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"

namespace pairfuse {

/// The problem Σ_k (½ h_k x_k² − b_k x_k + λ w_k |x_k − x_{k+1}|), solved exactly in linear time.
class Chain {
 public:
  struct Link {
    double curvature;  ///< h, which must be positive.
    double linear;     ///< b
    double weight;     ///< w, which must be 0 at the last link.
  };

  explicit Chain(Buffer<Link> links);

  /// Calls `visit(k, x_k, y_k)` for each link, where y_k is the dual of x_k − x_{k+1}, and returns the number
  /// of constant segments. The segments of the last call are tried as units first, since with equal weights
  /// they never split as λ grows. If one does split, all links are visited again.
  template <class Visit>
  std::size_t solve(double lambda, Visit visit) {
    if (!segments_.empty() && lambda >= lambda_) {
      find_segments(lambda, true);
      if (expand(visit)) return segments_.size();
    }
    find_segments(lambda, false);
    expand(visit);
    return segments_.size();
  }

 private:
  struct Segment {
    Link sum;     // With the weight of its last link.
    double dual;  // Of its last link.
    Local end;

    void absorb(const Segment& earlier) {
      sum.curvature += earlier.sum.curvature;
      sum.linear += earlier.sum.linear;
    }
  };

  void find_segments(double lambda, bool from_segments);
  /// Each finds the segments of `count` units, of which `unit(k)` gives one. The first may give up.
  template <class Unit>
  bool pull_string(std::size_t count, Unit unit);
  template <class Unit>
  void run_programme(std::size_t count, Unit unit);
  [[nodiscard]] double capacity(const Link& link) const {
    return std::min(lambda_ * link.weight, largest_dual_);
  }

  /// False if a dual is beyond its bound by more than rounding.
  template <class Visit>
  bool expand(Visit& visit) const {
    constexpr double kRounding = 1e-9;
    const double bound = lambda_ * (1 + kRounding);
    double excess = 0;
    double dual = 0;
    Local k = 0;
    for (const Segment& segment : segments_) {
      const double value = (segment.sum.linear + dual - segment.dual) / segment.sum.curvature;
      for (; k + 1 < segment.end; ++k) {
        dual += links_[k].linear - links_[k].curvature * value;
        excess = std::max(excess, std::abs(dual) - bound * links_[k].weight);
        visit(k, centre_ + value, dual);
      }
      dual = segment.dual;
      visit(k++, centre_ + value, dual);
    }
    return excess <= 0;
  }

  Buffer<Link> links_;  // For x less the centre, so that sums keep their digits.
  double centre_ = 0;
  double largest_dual_ = 0;
  double deviation_ = 0;  // The mean distance of the links' own minima from the centre.
  double lambda_ = 0;
  Buffer<Segment> segments_;
};

}  // namespace pairfuse
