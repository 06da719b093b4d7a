#pragma once

#include <string>
#include <vector>

#include "graph/far_ends.hpp"
#include "graph/local_graph.hpp"

namespace pairfuse {

/// What is to be shared out. Every member but `sweeps` is this rank's part.
struct Workload {
  const Ownership& units;
  const std::vector<Edge>& edges;  ///< Canonical.
  const FarEnds& ends;
  const Rows& rows;
  /// A row per unit, in which units that an edge joins may lie near each other; or no columns.
  const Matrix& points;
  /// The solve's expected cost, in sweeps with up to four coefficients. It says what a better cut is worth.
  double sweeps;
};

struct Assignment {
  std::vector<int> ranks;  ///< Per unit.
  std::string method;
};

/// Collective. Gives ranks about equal work and cuts few edges. Methods are tried from the cheapest up, for
/// as long as the next one is likely to repay its cost.
Assignment assign_ranks(const Communicator& comm, const Workload& workload);

/// Collective. The busiest rank's work in a sweep, over the mean.
double imbalance(const LocalGraph& graph, const Rows& rows);

}  // namespace pairfuse
