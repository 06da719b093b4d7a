#pragma once

#include <optional>
#include <string_view>

#include "pairfuse/evidence.hpp"
#include "select/shapes/ellipses.hpp"
#include "select/shapes/embedding.hpp"

namespace pairfuse {

/// Clusters of any shape, known by their points.
struct Shapes {
  Matrix points;
  std::vector<Local> labels;
  std::vector<double> spacings;  ///< Per point, as in `Neighbourhoods`.
};

/// Says which cluster a point belongs to. It labels the fitted units, and new ones in `predict`.
struct PointModel {
  static constexpr std::string_view kKind = "points";

  /// Throws InputError if the parts do not fit together, or do not fit this many clusters and columns.
  static PointModel from(const FittedModel& stored, std::size_t clusters, std::size_t columns);
  [[nodiscard]] FittedModel stored() const;

  /// Gives cluster k the number `numbers[k]`, or removes it if that is kNoLocal.
  void renumber(const std::vector<Local>& numbers);

  std::vector<double> shares;  ///< Of the clusters.
  Embedding embedding;
  std::optional<Ellipses> ellipses;  ///< If unset, the clusters are `shapes`.
  Shapes shapes;
  /// The weight of a unit that has the clusters' covariances as they are; 0 if weights play no part.
  double typical_weight = 0;
  Matrix donors;  ///< Whole points in the data's units, to fill missing cells from.
};

}  // namespace pairfuse
