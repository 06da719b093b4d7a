#pragma once

#include <optional>
#include <string>
#include <vector>

#include "select/shapes/point_model.hpp"
#include "select/shapes/point_sample.hpp"

namespace pairfuse {

struct PointRequest {
  enum class Rule { automatic, bic, cv };

  Rule rule = Rule::automatic;
  double parameter_cost = 0;
  std::optional<std::size_t> clusters = std::nullopt;
  std::size_t least_size = 1;        ///< Of a cluster, if their number is not given,
  std::size_t least_size_given = 1;  ///< and if it is.
  std::optional<bool> standardise = std::nullopt;
  std::uint64_t seed = 0;
};

struct PointFinding {
  PointModel model;
  std::vector<ScoredModel> candidates;  ///< As in `Evidence`.
};

/// Lets mixtures and shapes compete for the sample, on one rank (docs/points.md). The sample must have two
/// points at least, and as many as the clusters asked for.
PointFinding search_points(const PointSample& sample, const PointRequest& request);

}  // namespace pairfuse
