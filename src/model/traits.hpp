#pragma once

namespace pairfuse {

/// Where a row's curvature dies away, as e^−|η| does.
enum class FlatTails {
  unknown,  ///< Any move of η may raise it.
  lower,    ///< As η falls: a rate.
  both,     ///< As |η| grows: a probability.
};

/// What the solver and the selection need to know of a loss, besides its values and derivatives. The defaults
/// are safe for any smooth convex loss whose steepness is at most 1.
struct LossTraits {
  /// The expansion is the loss itself, the same at every point. Such a model has a variance.
  bool is_quadratic = false;
  /// The expansion has the loss's own derivatives, and the Fenchel gap is known. Otherwise a fit is certified
  /// by its KKT residual.
  bool has_dual = false;
  /// The solver steps by more curvature than the loss has, so standard errors need the exact one.
  bool overstates_curvature = false;
  /// The curvature in a unit's η is not diagonal, as in a conditional or partial likelihood.
  bool couples_rows = false;
  /// A bound on how fast the logarithm of the curvature changes with the largest move of a row's η.
  double steepness = 1;
  FlatTails flat_tails = FlatTails::unknown;
  /// In a unit whose rows' variances differ by more than this factor, a working correlation fades out.
  double widest_safe_ratio = 200;
};

}  // namespace pairfuse
