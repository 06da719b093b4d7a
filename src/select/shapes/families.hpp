#pragma once

#include <span>
#include <string>
#include <vector>

#include "select/shapes/ellipse_search.hpp"
#include "select/shapes/point_sample.hpp"
#include "select/shapes/scaling.hpp"

namespace pairfuse {

/// Mixtures in one kind of coordinates, with or without the units' weights.
struct MixtureFamily {
  /// As `Cloud` and `EllipseSearch` take them.
  struct Terms {
    double parameter_cost;
    double overlap_cost;
    std::size_t least_size;
    EllipseSearch::Penalty penalty;
  };

  [[nodiscard]] std::string name_of(const EllipseFit& fit) const;

  Embedding embedding;
  double typical_weight;  ///< As in `PointModel`.
  EllipseSearch search;
};

/// The plain family on the first scaling, and then those with logarithms or weights, if the sample's
/// continuous `values` are skewed or its weights differ.
std::vector<MixtureFamily> families_of(const PointSample& sample, const Matrix& values,
                                       std::span<const Scaling> scalings, const MixtureFamily::Terms& terms);

}  // namespace pairfuse
