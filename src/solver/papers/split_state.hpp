#pragma once

#include "solver/kernels/splitting.hpp"
#include "solver/solver.hpp"

namespace pairfuse {

/// What block splitting and all-pairs ADMM have in common: a fixed ρ, an iterate in double precision, and a
/// result that is certified only once the residuals have stopped the run. All calls are collective.
class SplitState {
 public:
  /// ρ is the user's, or else one that suits nodes of this degree.
  SplitState(const Fusion& problem, const Options& options, double degree);

  [[nodiscard]] SplitEdges edges(double lambda);
  /// `dual` is overwritten where a cut edge's copies differ.
  Candidate finish(double lambda, double* dual);
  void transfer(StateArchive& archive);

  const Fusion& fusion;
  double rho;
  Point at;  ///< With ghosts.
  Point pull;
  Quadratic expansion;

 private:
  Buffer<std::uint8_t> states_;
};

}  // namespace pairfuse
