#pragma once

#include <cstdint>

#include "graph/edge_state.hpp"
#include "graph/local_graph.hpp"

namespace pairfuse {

/// Nodes of one rank, merged into small connected sets.
struct Aggregates {
  Buffer<Local> of_node;  ///< Per owned node, with room for the ghosts.
  Local count = 0;
  /// The edges of a tree over each aggregate, leaves first, each with its end that is farther from the root.
  struct Branch {
    Local edge;
    Local node;
  };
  Buffer<Branch> branches;
};

/// Merges each node with its neighbours across strong interior edges that are at least in this state.
template <class Real>
Aggregates aggregate_stars(const LocalGraph& graph, const std::uint8_t* states, EdgeState least,
                           const Real* capacity);

/// Merges each connected set of slack interior edges whole, with no trees.
Aggregates aggregate_whole(const LocalGraph& graph, const std::uint8_t* states);

/// A fine edge between two aggregates, and the coarse edge that it is part of.
struct Crossing {
  Local fine;
  Local coarse : 31;
  Local reversed : 1;
};

struct Contraction {
  LocalGraph coarse;
  Buffer<Local> aggregate_of;  ///< Per owned fine node.
  Buffer<Crossing> crossings;
};

/// Collective. The graph of the aggregates, with parallel edges merged. Edges whose state is 0 are left out.
Contraction contract(const LocalGraph& graph, Aggregates aggregates, const std::uint8_t* states);

/// Collective. The whole graph on this rank alone, nodes in rank order. Its edges are each rank's interior
/// edges and then its upward cut edges.
LocalGraph replicate(const LocalGraph& graph);

}  // namespace pairfuse
