#pragma once

#include "graph/components.hpp"
#include "model/quadratic.hpp"

namespace pairfuse {

/// A partition of the nodes with coefficients for each group, stored once per part.
struct Grouped {
  /// `point` must be constant on each group.
  Grouped(Partition partition, const Point& point, const Shape& shape);

  /// The coefficients on every node.
  [[nodiscard]] Point on_nodes(const Shape& shape) const;

  Partition clusters;
  Matrix coefficients;  ///< p per part.
  std::vector<double> shared;
};

}  // namespace pairfuse
