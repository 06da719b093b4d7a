#pragma once

#include "select/selection_problem.hpp"

namespace pairfuse {

/// False in a build without igraph.
bool has_communities();

/// Collective. The communities, by the Louvain method, of the graph of the edges that a fit has fused. They
/// are found on rank 0, so more edges than docs/selection.md allows are refused.
Grouped find_communities(const SelectionProblem& problem, const Grouped& fused);

}  // namespace pairfuse
