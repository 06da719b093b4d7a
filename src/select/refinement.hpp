#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. Merges, splits and reassigns, starting from the path's partitions, where any unit may join any
/// cluster. Unset if the number of clusters asked for is beyond this method.
std::optional<Choice> refine_freely(const SelectionProblem& problem);

/// Collective. The fit on the path whose partition, as a mixture, has the best score or cross-validated
/// likelihood.
std::optional<std::size_t> best_as_mixture(const SelectionProblem& problem);

}  // namespace pairfuse
