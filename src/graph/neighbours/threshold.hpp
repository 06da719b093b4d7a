#pragma once

#include <vector>

#include "graph/neighbours/distances.hpp"
#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. Edges between the points whose distance is at most this quantile of all pairs' distances.
/// The distances are never all stored: they are found again in each of a few passes.
std::vector<Edge> threshold_edges(const Communicator& comm, const Ownership& units, const Matrix& points,
                                  Metric metric, double quantile, std::size_t stride);

}  // namespace pairfuse
