#pragma once

#include "graph/components.hpp"
#include "model/design.hpp"
#include "model/quadratic.hpp"

namespace pairfuse {

/// A partition of the nodes with coefficients for each group, stored once per part.
struct Grouped {
  /// `point` must be constant on each group.
  Grouped(Partition partition, const Point& point, const Shape& shape);
  Grouped(Partition partition, Matrix per_part, std::vector<double> common)
      : clusters(std::move(partition)), coefficients(std::move(per_part)), shared(std::move(common)) {}

  /// The coefficients on every node.
  [[nodiscard]] Point on_nodes(const Shape& shape) const;

  Partition clusters;
  Matrix coefficients;  ///< p per part.
  std::vector<double> shared;
};

/// The coefficients of each part, in the data's own units.
Matrix in_data_units(const Design& design, const Grouped& estimate);

/// Collective. One over the number of parts of each part's group, so that a sum over parts counts it once.
std::vector<double> part_shares(const Partition& partition);

}  // namespace pairfuse
