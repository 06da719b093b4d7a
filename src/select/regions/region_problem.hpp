#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "graph/components.hpp"
#include "model/model.hpp"

namespace pairfuse {

/// What a partition costs besides its deviance, and what every region must hold.
struct RegionRules {
  /// The cost of this many regions with this many edges between them. The edges of a tree that joins the
  /// regions are free, so that a chain pays for its changes alone.
  [[nodiscard]] double cost(double regions, double edges) const {
    return per_region * regions + per_edge * std::max(edges - regions + 1, 0.0);
  }
  /// By what share of the floors a region falls short of them.
  [[nodiscard]] double shortfall(double size, double total) const {
    constexpr double kRounding = 1e-12;
    return std::max(1 - size / least_size, 0.0) +
           (least_total > 0 ? std::max(1 - kRounding - total / least_total, 0.0) : 0);
  }

  double per_region = 0;
  double per_edge = 0;
  double least_size = 1;
  double least_total = 0;
};

/// A region pays for its coefficients, and 2 log m for naming one of the m units as its place.
inline double region_cost(double coefficients, double per_parameter, double units) {
  return coefficients * per_parameter + 2 * std::log(units);
}

inline double mean_degree(const LocalGraph& graph) {
  return 2 * static_cast<double>(graph.total_edges()) / static_cast<double>(graph.nodes().total());
}

/// A border pays for its course. On a square grid it has about e ways to go on at each edge, which costs 2.
/// Where units have more neighbours, more edges cross the same border.
inline double edge_cost(const LocalGraph& graph) {
  constexpr double kGridDegree = 4;
  return 2 * kGridDegree / std::max(mean_degree(graph), kGridDegree);
}

/// A model on a graph, whose regions are sought. What is per node is for this rank's nodes.
struct RegionProblem {
  [[nodiscard]] const Communicator& comm() const { return graph.comm(); }
  [[nodiscard]] double units() const { return static_cast<double>(graph.nodes().total()); }

  const LocalGraph& graph;
  const Buffer<double>& weights;

  const Model& model;
  /// Per node and ghost, a number that does not depend on the ranks: its place on a chain, or else its unit.
  const std::vector<Global>& places;
  const std::vector<bool>& is_island;
  const std::vector<double>& totals;  ///< May be empty.
  bool is_chain = false;
  RegionRules rules = {};
  /// The variance within units: the mean weight in a model without one, and 0 if it must come from the
  /// residuals.
  double variance = 0;
  /// Unless the model is quadratic, each node's least loss.
  std::vector<double> own_losses = {};
  /// The noise is taken to be as the model says, as in the plain BIC.
  bool is_plain = false;
  /// Only on a chain, and where each residual is that of one coefficient.
  bool may_have_trend = false;
};

}  // namespace pairfuse
