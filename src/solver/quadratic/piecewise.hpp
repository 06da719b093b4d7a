#pragma once

#include <cstdint>

#include "graph/components.hpp"
#include "model/quadratic.hpp"

namespace pairfuse {

/// A point that is constant on each cluster.
struct Piecewise {
  Partition clusters;
  Point point;  ///< Per node, with room for ghosts.
  /// The distinct values among the per-unit coefficients, over all ranks.
  Global free_values = 0;
};

/// What `flatten` reads of an iterate. Rows have the shape's stride.
template <class Real>
struct Iterate {
  const LocalGraph& graph;
  const Shape& shape;
  const Real* beta;
  const std::vector<double>& shared;
  const Real* curvature;       ///< A positive weight per node.
  const std::uint8_t* states;  ///< An EdgeState per edge.
  double gap;                  ///< If finite, a bound on the iterate's error, by which wide groups are split.
  /// Given only where each coefficient fuses on its own: it does so where its dual is inside the capacity.
  const Real* dual;
  const Real* capacity;
};

/// Collective. Averages β over the connected components of the fused edges.
template <class Real>
Piecewise flatten(const Iterate<Real>& iterate);

}  // namespace pairfuse
