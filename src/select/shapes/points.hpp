#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. The partition of points on a graph of their values (docs/points.md). Unset if they are too few
/// or too much alike to give the number of clusters asked for.
std::optional<Choice> cluster_points(const SelectionProblem& problem);

}  // namespace pairfuse
