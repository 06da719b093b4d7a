#include "select/shapes/scaling.hpp"

#include <algorithm>

namespace pairfuse {
namespace {

/// Different projections have no common likelihood. The evidence of their valleys decides or, where that is
/// within its noise of a factor of two, the links that the same number of clusters cut.
bool has_clearer_valleys(const Scaling& one, const Scaling& other) {
  const double own = one.tree.evidence(one.tree.clusters(), 1);
  const double others = other.tree.evidence(other.tree.clusters(), 1);
  if (own >= 2 * others || others >= 2 * own) return own > others;
  const std::size_t count = std::min(one.tree.clusters(), other.tree.clusters());
  return one.graph.normalised_cut(one.tree.cut(count, 1)) <
         other.graph.normalised_cut(other.tree.cut(count, 1));
}

}  // namespace

Scaling::Scaling(const Matrix& values, Embedding map, std::size_t least_size)
    : embedding(std::move(map)),
      points(embedding.apply(values, log_jacobian)),
      graph(points),
      tree(points, graph, least_size),
      deviance(graph.deviance() - 2 * log_jacobian) {}

std::vector<Scaling> scalings_of(const Matrix& values, std::optional<bool> standardise,
                                 std::size_t least_size, double parameter_cost) {
  std::vector<Scaling> scalings;
  scalings.emplace_back(values, Embedding::fit(values, standardise.value_or(true)), least_size);
  if (standardise || values.columns() == 1) return scalings;
  scalings.emplace_back(values, Embedding::fit(values, false), least_size);
  const bool is_plain_better =
      scalings[0].embedding.is_projection()
          ? has_clearer_valleys(scalings[1], scalings[0])
          : scalings[1].deviance <
                scalings[0].deviance + parameter_cost * static_cast<double>(values.columns());
  if (is_plain_better) std::swap(scalings[0], scalings[1]);
  if (std::optional<Embedding> map = scalings[0].embedding.sphered(scalings[0].points)) {
    const auto p = static_cast<double>(map->dimensions());
    Scaling sphered(values, std::move(*map), least_size);
    if (sphered.deviance + parameter_cost * p * (p - 1) / 2 < scalings[0].deviance)
      scalings.insert(scalings.begin(), std::move(sphered));
  }
  return scalings;
}

}  // namespace pairfuse
