#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. `points` has a row per node, as `Sample::points` describes it.
Sample draw_sample(const SelectionProblem& problem, const Matrix& points);

}  // namespace pairfuse
