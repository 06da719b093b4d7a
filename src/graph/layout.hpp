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

  template <class T>
  [[nodiscard]] std::vector<T> to_nodes(std::vector<T> per_unit, std::size_t width = 1) const {
    per_unit = route_.forward(std::move(per_unit), width);
    return order_.empty() ? per_unit : take_rows(per_unit, order_, width);
  }
  [[nodiscard]] Rows to_nodes(Rows rows) const;

  template <class T>
  [[nodiscard]] std::vector<T> to_units(std::vector<T> per_node, std::size_t width = 1) const {
    if (!order_.empty()) per_node = take_rows(per_node, position_, width);
    return route_.backward(std::move(per_node), width);
  }

 private:
  Layout(Ownership units, std::vector<int> ranks, Route route, Buffer<Local> order, Buffer<Local> position,
         LocalGraph graph, Buffer<double> weights);

  Ownership units_;
  std::vector<int> ranks_;
  Route route_;
  Buffer<Local> order_;     // Each node's place among the route's arrivals; empty if that is its number.
  Buffer<Local> position_;  // The inverse.
  LocalGraph graph_;
  Buffer<double> weights_;
};

}  // namespace pairfuse
