#pragma once

#include <vector>

#include "model/regression.hpp"
#include "select/grouped.hpp"
#include "solver/solver.hpp"

namespace pairfuse {

/// A fit as the solver left it, on the nodes.
struct PathFit {
  Fit summary;  ///< All but its estimate.
  Grouped estimate;
  Global free_values = 0;
};

/// Collective. Solves for the options' values of λ in rising order, or along an automatic path.
std::vector<PathFit> solve_path(const Fusion& fusion, Solver& solver, Monitor& monitor,
                                Regression* correlated);

}  // namespace pairfuse
