#pragma once

#include <vector>

#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. An edge from each point to each of its k nearest, in no order, and twice where both agree.
/// If `distinct`, identical points count as one: each is joined to the first of them, and to k other places.
std::vector<Edge> knn_edges(const Communicator& comm, const Ownership& units, const Matrix& points,
                            std::size_t k, bool distinct);

}  // namespace pairfuse
