#include "solver/quadratic/piecewise.hpp"

#include <cmath>

#include "base/vectors.hpp"
#include "graph/edge_state.hpp"

namespace pairfuse {
namespace {

/// Sets coefficients `first` up to `first + count` to their weighted means over each group.
template <class Real, class Size>
void average(const Iterate<Real>& iterate, const Partition& groups, std::size_t first, Size count,
             Point& point) {
  const std::size_t stride = iterate.shape.stride();
  std::vector<double> sums(groups.parts * (count + 1));
  for (std::size_t node = 0; node < iterate.graph.owned(); ++node) {
    double* sum = &sums[groups.part_of[node] * (count + 1)];
    add_scaled(sum, iterate.curvature[node], iterate.beta + node * stride + first, count);
    sum[count] += iterate.curvature[node];
  }
  groups.groups.sum(sums, count + 1);
  for (std::size_t part = 0; part < groups.parts; ++part) {
    double* sum = &sums[part * (count + 1)];
    for (std::size_t k = 0; k < count; ++k) sum[k] /= sum[count];
  }
  for (std::size_t node = 0; node < iterate.graph.owned(); ++node) {
    copy_row(point.beta[node] + first, &sums[groups.part_of[node] * (count + 1)], count);
  }
}

/// A chain of edges that only seem fused can tie together nodes that are far apart. The gap bounds how far
/// nodes are from their optimum, so a group that is spread wider than its share of it is split: its nodes'
/// edges must then be in a further state to count. Returns false if no group is that wide.
template <class Real>
bool split_wide_groups(const Iterate<Real>& iterate, const Partition& groups, const Point& means,
                       std::vector<std::uint8_t>& least_state) {
  const std::size_t stride = iterate.shape.stride();
  std::vector<double> sums(2 * groups.parts);
  with_size(iterate.shape.p, [&](auto p) {
    for (std::size_t node = 0; node < least_state.size(); ++node) {
      double squares = 0;
      for (std::size_t k = 0; k < p; ++k)
        squares += std::pow(iterate.beta[node * stride + k] - means.beta[node][k], 2);
      sums[2 * groups.part_of[node]] += iterate.curvature[node] * squares / 2;
      sums[2 * groups.part_of[node] + 1] += 1;
    }
  });
  groups.groups.sum(sums, 2);
  const auto nodes = static_cast<double>(iterate.graph.nodes().total());
  // Moving a node costs far more than its own curvature says, since its open edges resist too.
  constexpr double kShareOfGap = 3e-5;
  constexpr double kLeastShareOfNodes = 0.01;  // So that a small group is not split for its rounding.
  bool any_wide = false;
  for (std::size_t node = 0; node < least_state.size(); ++node) {
    const double* sum = &sums[2 * groups.part_of[node]];
    if (sum[0] <= iterate.gap * kShareOfGap * (sum[1] / nodes + kLeastShareOfNodes)) continue;
    ++least_state[node];
    any_wide = true;
  }
  return iterate.graph.comm().any(any_wide);
}

/// Each coefficient has its own fused components, and a cluster agrees in all.
template <class Real>
Partition flatten_each_coefficient(const Iterate<Real>& iterate, Point& point, Global& free_values) {
  const LocalGraph& graph = iterate.graph;
  const std::size_t p = iterate.shape.p;
  const std::size_t stride = iterate.shape.stride();
  for (std::size_t k = 0; k < p; ++k) {
    const Partition equal = components(graph, [&](std::size_t edge) {
      return iterate.states[edge] >= kFused ||
             std::abs(iterate.dual[edge * stride + k]) < kInsideBound<Real> * iterate.capacity[edge];
    });
    free_values += equal.count;
    average(iterate, equal, k, std::integral_constant<std::size_t, 1>(), point);
  }
  graph.halo().update(point.beta[0], stride);
  return components(graph, [&](std::size_t edge) {
    const double* from = point.beta[graph.from()[edge]];
    return iterate.states[edge] != kDropped && std::equal(from, from + p, point.beta[graph.to()[edge]]);
  });
}

}  // namespace

template <class Real>
Piecewise flatten(const Iterate<Real>& iterate) {
  Point point(iterate.graph.padded_nodes(), iterate.shape);
  point.shared = iterate.shared;
  if (iterate.dual != nullptr) {
    Global free_values = 0;
    Partition clusters = flatten_each_coefficient(iterate, point, free_values);
    return {std::move(clusters), std::move(point), free_values};
  }
  std::vector<std::uint8_t> least_state(iterate.graph.owned(), kFused);
  const Local* from = iterate.graph.from();
  constexpr int kMostAttempts = 3;  // With fused edges, with slack ones, and with none.
  for (int attempt = 1;; ++attempt) {
    Partition clusters = components(
        iterate.graph, [&](std::size_t edge) { return iterate.states[edge] >= least_state[from[edge]]; });
    with_size(iterate.shape.p, [&](auto p) { average(iterate, clusters, 0, p, point); });
    if (attempt < kMostAttempts && std::isfinite(iterate.gap) &&
        split_wide_groups(iterate, clusters, point, least_state))
      continue;
    const Global free_values = clusters.count * static_cast<Global>(iterate.shape.p);
    return {std::move(clusters), std::move(point), free_values};
  }
}

template Piecewise flatten(const Iterate<float>&);
template Piecewise flatten(const Iterate<double>&);

}  // namespace pairfuse
