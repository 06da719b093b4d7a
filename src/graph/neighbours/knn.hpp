#pragma once

#include "graph/builder.hpp"

namespace pairfuse {

/// Collective. An edge from each point to each of its k nearest, in no order, and twice where both agree.
/// If the spec says `distinct`, identical points count as one: each is joined to the first of them, and to k
/// other places.
BuiltGraph knn_graph(const Communicator& comm, const Ownership& units, const Matrix& points,
                     const GraphSpec& spec);

}  // namespace pairfuse
