#include "select/shapes/view.hpp"

namespace pairfuse {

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
  const auto evidence = [](const View& view) { return view.tree.evidence(view.tree.clusters(), 1); };
  // Different projections have no common likelihood, so there the valleys decide.
  const bool is_plain_better =
      views[0].embedding.is_projection()
          ? evidence(views[1]) > evidence(views[0])
          : views[1].deviance < views[0].deviance + parameter_cost * static_cast<double>(values.columns());
  if (is_plain_better) std::swap(views[0], views[1]);
  return views;
}

}  // namespace pairfuse
