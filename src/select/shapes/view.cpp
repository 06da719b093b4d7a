#include "select/shapes/view.hpp"

#include <algorithm>

namespace pairfuse {
namespace {

/// Different projections have no common likelihood. The evidence of their valleys decides or, where that is
/// within its noise of a factor of two, the links that the same number of clusters cut.
bool has_clearer_valleys(const View& one, const View& other) {
  const double own = one.tree.evidence(one.tree.clusters(), 1);
  const double others = other.tree.evidence(other.tree.clusters(), 1);
  if (own >= 2 * others || others >= 2 * own) return own > others;
  const std::size_t count = std::min(one.tree.clusters(), other.tree.clusters());
  return one.graph.mean_leak(one.tree.cut(count, 1)) < other.graph.mean_leak(other.tree.cut(count, 1));
}

}  // namespace

View::View(const Matrix& values, bool standardise, std::size_t least_size)
    : embedding(Embedding::fit(values, standardise)),
      points(embedding.apply(values, log_jacobian)),
      graph(points),
      tree(points, graph, least_size),
      deviance(graph.deviance() - 2 * log_jacobian) {}

std::vector<View> views_of(const Matrix& values, std::optional<bool> standardise, std::size_t least_size,
                           double parameter_cost) {
  std::vector<View> views;
  views.emplace_back(values, standardise.value_or(true), least_size);
  if (standardise || values.columns() == 1) return views;
  views.emplace_back(values, false, least_size);
  const bool is_plain_better =
      views[0].embedding.is_projection()
          ? has_clearer_valleys(views[1], views[0])
          : views[1].deviance < views[0].deviance + parameter_cost * static_cast<double>(values.columns());
  if (is_plain_better) std::swap(views[0], views[1]);
  return views;
}

}  // namespace pairfuse
