#pragma once

#include <vector>

#include "graph/adjacency.hpp"

namespace pairfuse {

/// How many patches `ranks_by_patches` grows.
Global patch_count(const Communicator& comm, Global units);

/// Collective. A rank for each unit, from the graph alone: patches grow breadth first from random seeds, and
/// the small graph of their borders is partitioned.
std::vector<int> ranks_by_patches(const Communicator& comm, const Ownership& units,
                                  const Adjacency& adjacency, const std::vector<double>& work);

}  // namespace pairfuse
