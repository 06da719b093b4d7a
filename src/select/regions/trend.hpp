#pragma once

#include <optional>

#include "select/regions/noise.hpp"

namespace pairfuse {

/// A straight line along a chain, with one slope for all segments.
struct Trend {
  std::vector<double> slopes;  ///< Per column, from one unit to the next.
  Residuals residuals;         ///< From the line.
};

/// Collective. The least-squares trend of the residuals of a series of levels, unless even independent noise
/// would not repay its `cost`.
std::optional<Trend> fit_trend(const NoiseProblem& problem, const Residuals& residuals, double cost);

}  // namespace pairfuse
