#pragma once

#include <limits>
#include <vector>

#include "select/inference/sandwich.hpp"

namespace pairfuse {

/// The factor on a model-based variance, and the degrees of freedom of its estimate.
struct Dispersion {
  double value = std::numeric_limits<double>::quiet_NaN();
  double freedom = std::numeric_limits<double>::infinity();
};

/// A term's dispersions.
struct Dispersions {
  double of_error;         ///< For its standard error: what the rows show.
  Dispersion of_interval;  ///< For its interval: that or what whole units show, whichever makes it wider.
};

/// Collective. Pearson's statistic over the rows that `parameters` leave, as in a quasi-likelihood. Counts
/// are not taken to vary less than their model says.
Dispersions row_dispersions(const Refit& refit, double parameters);

/// Collective. Those of each term. Units show theirs by the ratio of the corrected sandwich to the
/// model-based variance, pooled over clusters, so it includes what a unit's rows have in common.
std::vector<Dispersions> find_dispersions(const Refit& refit, const Information& information,
                                          const Sandwich& sandwich, const std::vector<std::uint8_t>& flags);

/// True if a sandwich is so far below the model-based variance that the fit must have forced the scores to 0.
inline bool has_collapsed(double sandwich, double model_based) {
  constexpr double kLeastRatio = 1e-8;
  return sandwich < kLeastRatio * model_based;
}

}  // namespace pairfuse
