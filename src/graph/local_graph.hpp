#pragma once

#include <vector>

#include "parallel/halo.hpp"

namespace pairfuse {

/// Vector kernels take edges and nodes in blocks of up to this many, so arrays are padded to a multiple.
inline constexpr std::size_t kBlock = 16;

/// An edge from an owned node to another rank's. `tag` is the caller's, to find the edge again.
struct CutEdge {
  Local from;
  Local tag;
  Global to;
};

/// Puts cut edges in the order on which both ranks of each edge agree.
void sort_cut_edges(const Ownership& nodes, std::vector<CutEdge>& cut);

/// One rank's nodes, their edges and a halo. Interior edges come first. A cut edge is kept by both its
/// ranks, each with its own node as `from`, so a signed value on it has opposite signs on the two.
class LocalGraph {
 public:
  /// Collective. `from` and `to` hold the interior edges; `cut` must be sorted.
  LocalGraph(const Communicator& comm, const Ownership& nodes, Buffer<Local> from, Buffer<Local> to,
             const std::vector<CutEdge>& cut);

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] const Ownership& nodes() const { return nodes_; }
  [[nodiscard]] const Halo& halo() const { return halo_; }
  [[nodiscard]] std::size_t owned() const { return nodes_.owned(); }
  /// The rows of an array over owned nodes and ghosts, with room for whole blocks.
  [[nodiscard]] std::size_t padded_nodes() const { return round_up(owned() + halo_.ghosts(), kBlock); }

  [[nodiscard]] std::size_t interior() const { return interior_; }
  [[nodiscard]] std::size_t edges() const { return edges_; }
  /// The padding is loops at node 0.
  [[nodiscard]] std::size_t padded_edges() const { return from_.size(); }
  [[nodiscard]] Global total_edges() const { return total_edges_; }
  [[nodiscard]] const Local* from() const { return from_.data(); }
  [[nodiscard]] const Local* to() const { return to_.data(); }
  /// The share of an edge that this rank counts in a sum over all edges.
  [[nodiscard]] double share(std::size_t edge) const { return edge < interior_ ? 1 : 0.5; }
  /// The cut edges from here on lead to higher ranks.
  [[nodiscard]] std::size_t first_upward() const { return first_upward_; }
  /// Each edge is one rank's own: its interior edges, and then its upward cut edges.
  [[nodiscard]] std::size_t own_edges() const { return interior_ + edges_ - first_upward_; }
  [[nodiscard]] std::size_t own_edge(std::size_t k) const {
    return k < interior_ ? k : k - interior_ + first_upward_;
  }

  /// Collective. A row per owned node, followed by the ghosts' rows.
  template <class T>
  [[nodiscard]] std::vector<T> with_ghosts(std::vector<T> rows, std::size_t width = 1) const {
    rows.resize(padded_nodes() * width);
    halo_.update(rows.data(), width);
    return rows;
  }

  /// Calls `work(begin, end)` on all blocks of edges while the ghosts of `rows` are brought up to date:
  /// first on those that need no ghost.
  template <class T, class Work>
  void overlap(T* rows, std::size_t width, Work&& work) const {
    const std::size_t early = interior_ == edges_ ? padded_edges() : interior_ / kBlock * kBlock;
    halo_.begin(rows, width);
    work(std::size_t{0}, early);
    halo_.end();
    if (early < padded_edges()) work(early, padded_edges());
  }

  /// Makes the two copies of each cut edge's signed row agree exactly: the lower rank's holds.
  /// `rows` begins at the first cut edge.
  template <class T>
  void mirror_cut(T* rows, std::size_t width) const {
    copy_upward(reinterpret_cast<char*>(rows), width * sizeof(T));
    for (std::size_t k = 0; k < (first_upward_ - interior_) * width; ++k) rows[k] = static_cast<T>(-rows[k]);
  }

 private:
  LocalGraph(const Communicator& comm, const Ownership& nodes, Buffer<Local> from, Buffer<Local> to,
             const std::vector<CutEdge>& cut, const std::vector<Global>& ghosts);
  void copy_upward(char* rows, std::size_t row_bytes) const;

  Communicator comm_;
  Ownership nodes_;
  Halo halo_;
  Buffer<Local> from_;
  Buffer<Local> to_;
  std::size_t interior_;
  std::size_t first_upward_;
  std::size_t edges_;
  Global total_edges_;
  std::vector<std::size_t> cut_counts_;  // Per neighbour of the halo.
};

}  // namespace pairfuse
