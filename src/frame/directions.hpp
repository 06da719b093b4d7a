#pragma once

#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. Gives an edge that has one weight from each end, as in row-standardised weights, their mean.
/// An edge given from one end keeps its weight. Edges may move to other ranks. Returns how many were
/// averaged.
Global average_directions(const Communicator& comm, const Ownership& units, std::vector<Edge>& edges);

}  // namespace pairfuse
