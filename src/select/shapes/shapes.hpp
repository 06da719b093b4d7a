#pragma once

#include "select/mixture.hpp"
#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. A mixture cuts a cluster that is not round into several that are. This replaces its `labels`
/// of the `points` where the graph shows clusters that are cleanly apart, or where no dip in density lies
/// between two of the mixture's. Returns true if it did.
bool follow_shapes(const SelectionProblem& problem, const Matrix& points, const Mixture& mixture,
                   std::vector<Local>& labels);

}  // namespace pairfuse
