#include "select/grouped.hpp"

#include "base/vectors.hpp"

namespace pairfuse {

Grouped::Grouped(Partition partition, const Point& point, const Shape& shape)
    : clusters(std::move(partition)), coefficients(clusters.parts, shape.p), shared(point.shared) {
  with_size(shape.p, [&](auto p) {
    for (std::size_t node = 0; node < clusters.part_of.size(); ++node)
      copy_row(coefficients[clusters.part_of[node]], point.beta[node], p);
  });
}

Point Grouped::on_nodes(const Shape& shape) const {
  Point point(clusters.part_of.size(), shape);
  point.shared = shared;
  for (std::size_t node = 0; node < clusters.part_of.size(); ++node)
    copy_row(point.beta[node], coefficients[clusters.part_of[node]], shape.p);
  return point;
}

}  // namespace pairfuse
