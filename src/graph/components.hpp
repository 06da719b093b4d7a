#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "graph/local_graph.hpp"
#include "parallel/groups.hpp"

namespace pairfuse {

/// A partition of all nodes into groups. A part is what one rank has of a group.
struct Partition {
  Buffer<Local> part_of;  ///< Per owned node.
  std::size_t parts = 0;
  Groups groups;     ///< Combines the parts of each group.
  Global count = 0;  ///< Groups on all ranks.
};

/// Collective. The partition with these labels, one per owned node, which may be any integers.
Partition partition_by_label(const Communicator& comm, const Ownership& nodes,
                             const std::vector<Global>& labels);

/// Collective. The size of each part's group.
std::vector<double> group_sizes(const Partition& partition);

/// Collective. For each part, a number that is the same for all parts of one group and differs between
/// groups.
std::vector<Global> part_names(const Communicator& comm, const Partition& partition);

/// Collective. The same for each node, ghosts included.
std::vector<Global> group_names(const LocalGraph& graph, const Partition& partition);

/// Collective. Those of this rank's nodes whose unit is the least of its group.
std::vector<Local> first_nodes(const Partition& partition, const std::vector<Global>& unit_of_node);

/// Collective. One group of all nodes.
Partition single_group(const Communicator& comm, const Ownership& nodes);

/// Disjoint sets whose root is their least member.
class UnionFind {
 public:
  explicit UnionFind(std::size_t size) : parent_(size) { std::iota(parent_.begin(), parent_.end(), 0); }

  Local find(Local member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }

  /// False if the two were in one set already.
  bool unite(Local a, Local b) {
    // Rem's algorithm: it stops as soon as the paths meet, and shortens them on the way.
    while (parent_[a] != parent_[b]) {
      if (parent_[a] < parent_[b]) std::swap(a, b);
      const Local above = parent_[a];
      parent_[a] = parent_[b];
      if (above == a) return true;
      a = above;
    }
    return false;
  }

  /// Each member's set, numbered in the order of the roots, which are appended to `roots`.
  Buffer<Local> number(std::vector<Local>& roots) &&;

 private:
  Buffer<Local> parent_;
};

/// Collective. Joins the sets, found on each rank, across the listed cut edges.
Partition join_across_ranks(const LocalGraph& graph, UnionFind sets, const std::vector<Local>& cut_edges);

/// The sets of this rank's nodes that the interior edges for which `joins(edge)` holds connect.
template <class Joins>
UnionFind unite_interior(const LocalGraph& graph, Joins joins) {
  UnionFind sets(graph.owned());
  const Local* from = graph.from();
  const Local* to = graph.to();
  // Choosing first, without a branch, spares a misprediction on most edges.
  constexpr std::size_t kBatch = 512;
  std::array<Local, kBatch> chosen{};
  for (std::size_t first = 0; first < graph.interior(); first += kBatch) {
    std::size_t count = 0;
    for (std::size_t edge = first; edge < std::min(first + kBatch, graph.interior()); ++edge) {
      chosen[count] = static_cast<Local>(edge);
      count += joins(edge) ? 1 : 0;
    }
    for (std::size_t k = 0; k < count; ++k) sets.unite(from[chosen[k]], to[chosen[k]]);
  }
  return sets;
}

/// Collective. The connected components of the edges for which `joins(edge)` holds. On a cut edge, the
/// lower rank decides.
template <class Joins>
Partition components(const LocalGraph& graph, Joins joins) {
  UnionFind sets = unite_interior(graph, joins);
  std::vector<std::int8_t> verdicts(graph.edges() - graph.interior());
  for (std::size_t k = 0; k < verdicts.size(); ++k) verdicts[k] = joins(graph.interior() + k) ? 1 : 0;
  graph.mirror_cut(verdicts.data(), 1);
  std::vector<Local> cut_edges;
  for (std::size_t k = 0; k < verdicts.size(); ++k) {
    if (verdicts[k] != 0) cut_edges.push_back(static_cast<Local>(graph.interior() + k));
  }
  return join_across_ranks(graph, std::move(sets), cut_edges);
}

}  // namespace pairfuse
