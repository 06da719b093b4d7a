#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. The connected regions of a graph that the user gave (docs/regions.md). Unset if it has no
/// edges. Throws InputError if the number of regions and the floors that the options ask for cannot be had.
std::optional<Choice> refine_regions(const SelectionProblem& problem);

}  // namespace pairfuse
