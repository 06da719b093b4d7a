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

Matrix in_data_units(const Design& design, const Grouped& estimate) {
  Matrix converted = estimate.coefficients;
  for (std::size_t part = 0; part < converted.rows(); ++part)
    design.to_data_units(converted[part], estimate.shared.data());
  return converted;
}

std::vector<double> part_shares(const Partition& partition) {
  std::vector<double> shares(partition.parts, 1);
  partition.groups.sum(shares);
  for (double& share : shares) share = 1 / share;
  return shares;
}

}  // namespace pairfuse
