#pragma once

#include "graph/neighbours/neighbour_index.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. An approximate search, for many points in many dimensions. The points are sorted into the
/// cells of k-means centres, and each is compared with those in the cells near it. How near is set on a
/// sample, so as to find this share of the true neighbours, and the share found is measured on a second
/// sample. The lists do not depend on the number of ranks.
NeighbourLists search_by_cells(const Communicator& comm, const Ownership& units, const Matrix& points,
                               const ListShape& shape, double recall);

}  // namespace pairfuse
