#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. The partition with the least `bic` or `mbic` that the search of docs/criteria.md finds, with
/// the options' number and least size of clusters. The scorer's criteria must be hard.
Choice best_hard_partition(const SelectionProblem& problem);

}  // namespace pairfuse
