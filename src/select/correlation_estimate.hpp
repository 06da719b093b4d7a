#pragma once

#include "model/regression.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. The working correlation by moments: the mean product of a unit's Pearson residuals at this point,
/// over their mean square, kept where R is positive definite.
double estimate_correlation(const Communicator& comm, const Regression& model, const Point& at);

/// Collective. Throws InputError unless R is positive definite for every unit with this value.
void require_valid_correlation(const Communicator& comm, const Regression& model, double value);

}  // namespace pairfuse
