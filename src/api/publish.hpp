#pragma once

#include "graph/layout.hpp"
#include "pairfuse/result.hpp"
#include "select/grouped.hpp"

namespace pairfuse {

/// Takes a partition from the solver's nodes back to the caller's units, with clusters numbered in the order
/// of their first units. All calls are collective.
class Publisher {
 public:
  Publisher(const Layout& layout, const std::vector<Global>& unit_of_node, const Partition& clusters);

  /// A row per part becomes a row per cluster of this rank.
  template <class T>
  [[nodiscard]] std::vector<T> per_cluster(const std::vector<T>& per_part, std::size_t width = 1) const {
    std::vector<T> rows = route_.forward(take_rows(per_part, leads_, width), width);
    return order_.empty() ? rows : take_rows(rows, order_, width);
  }

  /// The number of each part's cluster.
  [[nodiscard]] std::vector<Global> numbers() const;
  /// `coefficients` has a row per part.
  [[nodiscard]] Clustering clustering(const Matrix& coefficients, std::vector<double> shared) const;

 private:
  Publisher(const Layout& layout, const std::vector<Global>& unit_of_node, const Partition& clusters,
            const std::vector<Local>& firsts);

  const Layout& layout_;
  const Partition& clusters_;
  std::vector<Local> leads_;  // The parts that hold a cluster's first unit.
  Route route_;
  std::vector<Local> order_;  // Of the arrivals, by first unit; empty if they are in order.
};

}  // namespace pairfuse
