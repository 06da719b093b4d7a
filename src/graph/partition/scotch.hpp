#pragma once

#include <optional>
#include <vector>

#include "graph/adjacency.hpp"

namespace pairfuse {

/// True if this build has PT-Scotch, the ranks are MPI's, and its integers can number a graph of this size.
bool scotch_can_take(const Communicator& comm, Global units, Global edges);

/// Collective. PT-Scotch's part for each owned unit, the same in every run. Weights of edges are rounded
/// down, and must be 1 or more.
/// Unset if this build of PT-Scotch wants an MPI that several threads may call, and so refuses to start.
std::optional<std::vector<int>> scotch_parts(const Communicator& comm, const Adjacency& adjacency,
                                             const std::vector<double>& work, int parts);

}  // namespace pairfuse
