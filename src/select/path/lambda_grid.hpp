#pragma once

#include <vector>

#include "select/path/path.hpp"

namespace pairfuse {

/// Chooses a path's values of λ as it goes, from the clusters found so far. All calls are collective.
///
/// With everything fused, a cluster's edges must carry its net gradient, which bounds the last λ from below.
/// The bound tightens as clusters grow, and each step covers an equal share, in log λ, of the way to it.
class LambdaGrid {
 public:
  /// A fit costs about the same however long its step is, so a short path takes few.
  static constexpr int kShortFits = 3;

  /// With `waits_for_all`, the path goes on until even edges of next to no weight have fused.
  LambdaGrid(const Fusion& fusion, bool waits_for_all);

  /// A λ at which hardly any units fuse.
  [[nodiscard]] double first() const;
  /// A few values over the range in which large clusters form. Below it, clusters are small and follow the
  /// noise.
  [[nodiscard]] std::vector<double> short_path() const;
  /// False for a penalty whose concavity is a distance in the data, beyond which no λ fuses.
  [[nodiscard]] bool can_fuse_all() const;
  /// True if these clusters have nothing left to fuse.
  [[nodiscard]] bool is_end(const Partition& clusters) const;
  /// The λ after these fits, with `left` values still to come, this one included.
  [[nodiscard]] double next(const std::vector<PathFit>& fits, int left);
  /// A λ beyond this fit's that is likely to fuse all that the graph allows.
  [[nodiscard]] double last(const PathFit& fit) const;

 private:
  struct Bounds {
    double typical = 0;  // A geometric mean, weighted by what fusing each cluster would cost.
    double largest = 0;
    bool has_edges = false;  // Some cluster has edges that count.
  };
  [[nodiscard]] Bounds bounds(const Partition& clusters) const;
  [[nodiscard]] Bounds bounds_of_units() const;

  const Fusion& fusion_;
  Matrix loads_;             // Per node: the gradient with everything fused, then the mean curvature.
  double least_weight_ = 0;  // The path does not wait for a cluster whose edges weigh no more.
  double concave_end_ = 0;
  std::optional<double> first_typical_;  // The first fit's bound, against which growth is measured.
};

}  // namespace pairfuse
