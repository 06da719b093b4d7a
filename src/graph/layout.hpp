#pragma once

#include <vector>

#include "graph/far_ends.hpp"
#include "graph/local_graph.hpp"

namespace pairfuse {

/// The graph as the solver holds it. A unit is a position in the caller's numbering; a node is the same unit
/// where the partition put it. All calls that move data are collective.
class Layout {
 public:
  /// `edges` are canonical, and `ranks` has each owned unit's new rank.
  static Layout build(const Communicator& comm, const Ownership& units, const std::vector<Edge>& edges,
                      const FarEnds& ends, const std::vector<int>& ranks, std::size_t bytes_per_node);

  [[nodiscard]] const LocalGraph& graph() const { return graph_; }
  /// Per edge of `graph()`, and 0 in its padding.
  [[nodiscard]] const Buffer<double>& weights() const { return weights_; }
  [[nodiscard]] const Ownership& units() const { return units_; }
  [[nodiscard]] std::vector<Global> unit_of_nodes() const;
  /// True if this rank's nodes are in the order of their units.
  [[nodiscard]] bool keeps_order() const { return order_.empty(); }
  /// A function that gives the kth of this rank's own edges, between units.
  [[nodiscard]] auto edges_between_units() const {
    return [this, units = graph_.with_ghosts(unit_of_nodes())](std::size_t k) {
      const std::size_t edge = graph_.own_edge(k);
      return Edge{units[graph_.from()[edge]], units[graph_.to()[edge]], weights_[edge]};
    };
  }
  /// The edges that it was built from.
  [[nodiscard]] std::vector<Edge> canonical_edges() const;

  template <class T>
  [[nodiscard]] std::vector<T> to_nodes(std::vector<T> per_unit, std::size_t width = 1) const {
    per_unit = route_.forward(std::move(per_unit), width);
    return order_.empty() ? per_unit : take_rows(per_unit, order_, width);
  }
  /// `ranks` are those that the layout was built with.
  [[nodiscard]] Rows to_nodes(Rows rows, const std::vector<int>& ranks) const;

  template <class T>
  [[nodiscard]] std::vector<T> to_units(std::vector<T> per_node, std::size_t width = 1) const {
    if (!order_.empty()) per_node = take_rows(per_node, position_, width);
    return route_.backward(std::move(per_node), width);
  }

 private:
  Layout(Ownership units, Route route, Buffer<Local> order, Buffer<Local> position, LocalGraph graph,
         Buffer<double> weights);

  Ownership units_;
  Route route_;
  Buffer<Local> order_;     // Each node's place among the route's arrivals; empty if that is its number.
  Buffer<Local> position_;  // The inverse.
  LocalGraph graph_;
  Buffer<double> weights_;
};

}  // namespace pairfuse
