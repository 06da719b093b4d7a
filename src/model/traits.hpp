#pragma once

namespace pairfuse {

/// Where a row's curvature dies away, as e^−|η| does.
enum class FlatTails {
  unknown,  ///< Any move of η may raise it.
  lower,    ///< As η falls: a rate.
  both,     ///< As |η| grows: a probability.
};

/// The law of the rows that the selection's mixture widens, with such terms as heavy tails or overdispersion.
enum class RowLaw {
  loss,  ///< e^−loss as it is.
  normal,
  binomial,
  poisson,
};

/// Curvature per trial is kept above this, so that a coefficient on its way to infinity comes to rest.
inline constexpr double kLeastCurvature = 1e-18;

/// What the solver and the selection need to know of a loss, besides its values and derivatives. The defaults
/// are safe for any smooth convex loss whose steepness is at most 1.
struct LossTraits {
  /// The loss is one of the residuals y − η, which have a scale of their own. No fitted probability or rate
  /// can vanish, so every estimate is finite.
  [[nodiscard]] bool is_on_residuals() const { return is_quadratic || steepness == 0; }

  /// The expansion is the loss itself, the same at every point. Such a model has a variance.
  bool is_quadratic = false;
  /// The expansion has the loss's own derivatives, and the Fenchel gap is known. Otherwise a fit is certified
  /// by its KKT residual.
  bool has_dual = false;
  /// The solver steps by more curvature than the loss has, so standard errors need the exact one.
  bool overstates_curvature = false;
  /// The curvature in a unit's η is not diagonal, and a common shift of η changes nothing: a `BlockFamily`.
  bool couples_rows = false;
  /// That shift is an intercept, which `Family::intercept` gives back.
  bool has_unit_intercepts = false;
  /// A bound on how fast the logarithm of the curvature changes with the largest move of a row's η or, for
  /// coupled rows, with the range of their moves.
  double steepness = 1;
  FlatTails flat_tails = FlatTails::unknown;
  /// With `FlatTails::lower`: the η beyond which the curvature falls again, for the loss's parameters.
  double (*curvature_peak)(const double* parameters) = nullptr;
  /// In a unit whose rows' variances differ by more than this factor, a working correlation fades out.
  double widest_safe_ratio = 200;
  /// Added to each row's curvature. A loss whose curvature has the response's unit of measurement has none.
  double least_curvature = kLeastCurvature;
  /// A row's curvature is the variance of its residual, whatever its response. Otherwise that holds only in
  /// sum.
  bool has_pearson_residuals = true;
  /// Each coefficient is the mean of a column, which may have a unit of measurement of its own.
  bool has_scale_per_term = false;
  RowLaw law = RowLaw::loss;
};

}  // namespace pairfuse
