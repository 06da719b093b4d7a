#pragma once

#include "pairfuse/options.hpp"
#include "solver/fusion.hpp"
#include "solver/quadratic/level.hpp"

namespace pairfuse {

/// A direction of little curvature may want a κ as small as this.
inline constexpr double kLeastKappa = 1e-6;

/// The curvature and the distance by which the sweeps size their steps. A sweep's step is the same in all
/// directions, so where covariates are nearly collinear it must suit those that λ acts on: far flatter ones
/// have fused already, and far steeper ones hardly feel the penalty.
class StepScales {
 public:
  /// Collective.
  StepScales(const Fusion& fusion, const Options& options);

  /// True if the scales depend on it.
  bool set_lambda(double lambda);

  /// From the next `apply` on, a flat node's steps let its duals reach their bounds before it has moved far.
  /// That is not the rule, since steps beyond a node's curvature leave the waves in its cluster undamped.
  void raise_flat_steps() { raises_flat_steps_ = true; }

  [[nodiscard]] const Scales& scales() const { return scales_; }
  [[nodiscard]] bool suit_single_precision() const;

  /// To be called when the level's quadratic, or these scales, have changed.
  template <class Real>
  void apply(Level<Real>& level) const;

  /// Collective. How many times across the data a node's edges could carry it, which is about how many edges
  /// wide clusters get.
  template <class Real>
  [[nodiscard]] double cluster_width(const Level<Real>& level) const;

 private:
  const Fusion& fusion_;
  double lowest_curvature_;
  std::vector<double> node_weights_;  // The sum over each node's edges, in a regression.
  double weight_per_node_ = 0;
  double lambda_ = 0;
  bool raises_flat_steps_ = false;
  double curvature_ = 0;
  Scales scales_;
};

}  // namespace pairfuse
