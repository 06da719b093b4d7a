#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "solver/quadratic/exact_step.hpp"

namespace pairfuse {

/// Says when a descent takes an exact step: once its sweeps have cost as much as the step will. A problem
/// that sweeps solve soon never pays for one, and any other takes at most twice the work of the better
/// method.
class ExactSchedule {
 public:
  /// Collective.
  template <class Real>
  bool is_due(Level<Real>& level, double sweeps) {
    if (level.scales.fixed_step > 0) return false;
    if (cost_) return repeats_ || sweeps >= next_;
    // Counting the products costs as much as hundreds of sweeps, so a low guess comes first: none on a
    // forest, and otherwise fewer than in any mesh of the plane.
    const auto nodes = static_cast<double>(level.graph.nodes().total());
    const bool may_be_forest = level.graph.total_edges() < level.graph.nodes().total();
    const double guess = cost_in_sweeps(level, may_be_forest ? 0 : 2 * std::pow(nodes, 1.5));
    // Along the open directions of a singular forest, sweeps would only drift.
    const double spared = may_be_forest && level.scales.is_singular ? 2 * guess : 0;
    if (sweeps + spared < guess) return false;
    cost_ = cost_in_sweeps(level, products_of_exact_step(level));
    next_ = *cost_ - spared;
    return sweeps >= next_;
  }

  /// After a step that gave no solution.
  void failed(double sweeps) {
    next_ = 2 * sweeps + cost_.value_or(0);
    repeats_ = false;
  }

  /// After a step that left the first gap, and the second once the outer layers had changed the problem.
  /// While those changes shrink, as the steps of Newton's method do, another exact step follows at once.
  void taken(double sweeps, double exact_gap, double changed_gap) {
    constexpr double kLeastChange = 2;
    constexpr double kProgress = 0.7;
    next_ = std::max(next_, sweeps) + cost_.value_or(0);
    repeats_ = changed_gap > kLeastChange * std::abs(exact_gap) &&
               (!repeats_ || changed_gap < kProgress * last_gap_);
    last_gap_ = changed_gap;
  }

 private:
  /// The factors are ratios of measured times.
  template <class Real>
  static double cost_in_sweeps(const Level<Real>& level, double products) {
    constexpr double kSweepsPerCoefficient = 150;  // For the work on nodes and edges.
    constexpr double kEdgesPerProduct = 30;        // Against a sweep's work on one edge,
    constexpr double kEdgesPerEntry = 3;           // and this for each entry of a block.
    constexpr double kIsotropicSpeed = 3;
    const auto p = static_cast<double>(level.quadratic.shape.p);
    const double edges = products * (kEdgesPerProduct + kEdgesPerEntry * p * p);
    return kSweepsPerCoefficient * p + (level.is_isotropic() ? kIsotropicSpeed : 1) * edges / level.size();
  }

  std::optional<double> cost_;  // In sweeps, as is
  double next_ = 0;             // the time of the next step.
  double last_gap_ = 0;
  bool repeats_ = false;
};

}  // namespace pairfuse
