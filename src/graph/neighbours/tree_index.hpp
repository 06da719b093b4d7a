#pragma once

#include "graph/neighbours/neighbour_index.hpp"

namespace pairfuse {

/// A k-d tree whose leaves are tiles of points, scanned with vector code.
class TreeIndex : public NeighbourIndex {
 public:
  explicit TreeIndex(Findable points);

  void search(const Matrix& queries, std::span<Neighbour> nearest) const override;

 private:
  /// Between two runs of leaves. On this axis, no point before it is above `low`, and none after it below
  /// `high`.
  struct Split {
    std::size_t axis = 0;
    double low = 0;
    double high = 0;
  };
  struct Query;

  /// Puts the points in the order of the leaves.
  const Matrix& arrange();
  void split(std::span<Local> order, std::size_t first, std::size_t end);
  [[nodiscard]] std::size_t leaf_of(const double* point) const;
  void visit(Query& query, std::size_t first, std::size_t end, double least_squares) const;

  Findable points_;
  std::size_t leaf_size_;
  std::vector<Split> splits_;  // By the first leaf after it.
  PointTiles tiles_;
};

}  // namespace pairfuse
