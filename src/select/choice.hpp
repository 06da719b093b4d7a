#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// Collective. The partition to report, by the options' rule. `tree` is the fusion tree. `is_users_graph`
/// says that the graph is more than a likeness of the units' estimates, so that clusters must be connected in
/// it.
Choice choose_partition(const SelectionProblem& problem, const Matrix& tree, bool is_users_graph);

/// Collective. A partition with these labels per node, and the pooled fit as each cluster's start.
Grouped labelled(const Fusion& fusion, const std::vector<Global>& labels);

}  // namespace pairfuse
