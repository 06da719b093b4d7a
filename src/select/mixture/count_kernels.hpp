#pragma once

#include "select/mixture/density.hpp"

/// The densities of independent counts without overdispersion, where a search spends most of its time. Each
/// sets a batch's slopes, weights and log densities.
namespace pairfuse::mixture {

void evaluate_binomial(const UnitRows& rows, Batch& batch);
/// `rates` gets e^η.
void evaluate_poisson(const UnitRows& rows, Batch& batch, double* rates);

}  // namespace pairfuse::mixture
