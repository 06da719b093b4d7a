#pragma once

#include "base/buffer.hpp"

namespace pairfuse {

/// Edges among one rank's nodes, grouped by `from`, with from < to.
struct InteriorEdges {
  Buffer<Local> from;
  Buffer<Local> to;
  Buffer<double> weight;
};

/// Renumbers the nodes breadth first, so that neighbours share the cache, unless they already do.
/// Returns the old number of each node, or nothing if no number changed.
Buffer<Local> order_for_locality(InteriorEdges& edges, std::size_t nodes, std::size_t bytes_per_node);

}  // namespace pairfuse
