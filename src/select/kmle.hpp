#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. The baseline of Yen (2019): k-means on the finite per-unit estimates, with k chosen by the BIC
/// of the centres themselves.
Grouped kmle(const SelectionProblem& problem);

}  // namespace pairfuse
