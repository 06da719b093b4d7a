#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. Refinement on a graph that the user gave: neighbouring clusters merge, a unit may move to a
/// neighbour's cluster, and clusters stay connected. Unset if every fit on the path has too many clusters.
std::optional<Choice> refine_regions(const SelectionProblem& problem, const Matrix& tree);

}  // namespace pairfuse
