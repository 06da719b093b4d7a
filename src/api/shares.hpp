#pragma once

#include <vector>

#include "pairfuse/problem.hpp"
#include "pairfuse/result.hpp"

/// Between what one caller holds whole, and the ranks' shares of it.
namespace pairfuse {

/// Rank r gets the units from ⌊r m / ranks⌋ on, and the edges likewise. A field of the wrong length stays
/// wrong on some rank, where the checks on input find it.
std::vector<Problem> split_problem(Problem whole, int ranks);

/// The times are those of rank 0.
Result join_results(std::vector<Result> shares);

}  // namespace pairfuse
