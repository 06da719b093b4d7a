#pragma once

#include "graph/builder.hpp"
#include "model/registry.hpp"
#include "solver/estimates.hpp"

namespace pairfuse {

/// Where the units lie, for building and for partitioning the graph.
struct UnitPoints {
  Matrix points;
  Metric metric = Metric::euclidean;
  /// What the points came from, if finding it took many passes over the rows.
  std::optional<FirstFits> fits = std::nullopt;
};

/// Collective. The coordinates if there are any, and otherwise the per-unit estimates of docs/method.md.
UnitPoints unit_points(const Communicator& comm, const Ownership& units, const ModelType& type,
                       const ModelSettings& settings, const GraphSpec& graph, const Problem& problem);

/// Per unit, φ: each category's share of its own and the reference's counts. The reference is last in y.
Matrix shares_against_reference(const Rows& rows);

}  // namespace pairfuse
