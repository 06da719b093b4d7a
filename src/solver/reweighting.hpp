#pragma once

#include <span>
#include <vector>

#include "solver/fusion.hpp"

namespace pairfuse {

/// The outermost layer, for a concave penalty. Each edge's term is replaced by its tangent at the present
/// length t₀ of β_i − β_j, which lies above it: P(t) ≤ P(t₀) + P'(t₀)(t − t₀). What is left is a convex
/// problem whose edges have the capacities P'(t₀), and any step that lowers it lowers F.
class Reweighting {
 public:
  explicit Reweighting(const Fusion& fusion) : fusion_(fusion) {}

  /// Collective. Brings the units that have run off to infinity back to their finite estimates: beyond the
  /// penalty's reach they could never fuse again. False if there were none on any rank.
  bool recall_unbounded(Point& point) const;

  /// Replaces each edge's length by the penalty's slope there.
  void to_slopes(double lambda, std::span<double> lengths) const;

 private:
  const Fusion& fusion_;
};

}  // namespace pairfuse
