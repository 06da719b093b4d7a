#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. The penalised fit with the least estimated error on new data from the same units
/// (docs/regions.md). Unless the options list the values of λ, a few fits may be added to `path`.
Choice choose_smooth(const SelectionProblem& problem, const ModelSettings& settings,
                     std::vector<PathFit>& path);

}  // namespace pairfuse
