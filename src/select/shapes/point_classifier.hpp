#pragma once

#include <memory>

#include "graph/neighbours/neighbour_index.hpp"
#include "select/shapes/point_model.hpp"

namespace pairfuse {

struct Placement {
  /// Given that the point is not background, the likeliest first.
  std::vector<std::pair<double, Local>> clusters;
  double background = 0;
};

class PointClassifier {
 public:
  /// The model must outlive this.
  explicit PointClassifier(const PointModel& model);

  /// The points are in the data's units and may have missing cells. With a weight of 0, a point has no value,
  /// and gets the clusters' shares.
  [[nodiscard]] std::vector<Placement> classify(const Matrix& points,
                                                const std::vector<double>& weights) const;

 private:
  void add_by_ellipses(const double* embedded, double weight, double share, Placement& placement) const;
  void add_by_neighbours(std::span<const Neighbour> nearest, double share, Placement& placement) const;

  const PointModel& model_;
  Matrix donor_scales_;
  std::unique_ptr<NeighbourIndex> index_;
  std::vector<double> median_spacings_;  // Per cluster.
};

}  // namespace pairfuse
