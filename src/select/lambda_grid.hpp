#pragma once

#include "solver/fusion.hpp"

namespace pairfuse {

/// Chooses a path's values of λ as it goes, from the clusters found so far. All calls are collective.
///
/// With everything fused, a cluster's edges must carry its net gradient, which bounds the last λ from below.
/// The bound tightens as clusters grow, and each step covers an equal share, in log λ, of the way to it.
class LambdaGrid {
 public:
  /// What the first fit showed, against which the clusters' growth is measured.
  struct Start {
    double typical;
    double count;
  };

  explicit LambdaGrid(const Fusion& fusion);

  /// A λ at which hardly any units fuse.
  [[nodiscard]] double first() const;
  [[nodiscard]] Start start(const Partition& clusters) const {
    return {bounds(clusters).typical, static_cast<double>(clusters.count)};
  }
  /// The λ after `lambda`, which gave these clusters, with `left` values still to come, this one included.
  [[nodiscard]] double next(const Start& start, double lambda, const Partition& clusters, int left) const;
  /// A λ beyond `lambda` that is likely to fuse all that the graph allows.
  [[nodiscard]] double last(double lambda, const Partition& clusters) const;

 private:
  struct Bounds {
    double typical = 0;  // A geometric mean, weighted by what fusing each cluster would cost.
    double largest = 0;
  };
  [[nodiscard]] Bounds bounds(const Partition& clusters) const;

  const Fusion& fusion_;
  Matrix loads_;  // Per node: the gradient with everything fused, then the mean curvature.
  double concave_end_ = 0;
};

}  // namespace pairfuse
