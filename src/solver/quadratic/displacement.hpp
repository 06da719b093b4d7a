#pragma once

#include "graph/local_graph.hpp"
#include "solver/kernels/sweep.hpp"

namespace pairfuse {

/// How far the duals and β have moved, each in the metric in which the sweep contracts. The best κ makes the
/// two equal.
struct Displacement {
  double dual = 0;    ///< Σ ‖Δy_e‖² / step_e
  double primal = 0;  ///< Σ r_i ‖Δβ_i‖²
  double size = 0;    ///< Σ r_i ‖β_i‖², against which rounding is judged.
};

/// Measures displacement on a sample of the edges, since a copy of all duals would cost more than a sweep.
template <class Real>
class DisplacementSample {
 public:
  /// This rank's part of the displacement since the last call. The ghosts of `beta` must be up to date.
  Displacement measure(const LocalGraph& graph, const EdgeArrays<Real>& edges, const Real* beta);

 private:
  std::size_t offset_ = 0;
  Buffer<Real> last_;  // Per sampled edge: its dual and its ends' β.
};

}  // namespace pairfuse
