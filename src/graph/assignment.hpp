#pragma once

#include <vector>

#include "graph/far_ends.hpp"

namespace pairfuse {

/// Collective. A rank for each unit, such that ranks get about equal work and few edges are cut. `points`
/// has a row per unit, and units that an edge joins tend to lie near each other in it.
std::vector<int> assign_ranks(const Communicator& comm, const Ownership& units,
                              const std::vector<Edge>& edges, const FarEnds& ends, const Rows& rows,
                              const Matrix& points);

}  // namespace pairfuse
