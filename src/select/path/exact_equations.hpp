#pragma once

#include "model/regression.hpp"
#include "solver/solver.hpp"

namespace pairfuse {

/// Collective. The solver works on estimating equations whose correlation fades out in badly fitted units,
/// since the exact ones may have no solution. This replaces its solution by one of the exact equations, where
/// the clusters are large enough to have one. `correlated` is the fusion's model.
void try_exact_equations(const Fusion& fusion, Solver& solver, Monitor& monitor, Regression& correlated,
                         double lambda, Solution& solution);

}  // namespace pairfuse
