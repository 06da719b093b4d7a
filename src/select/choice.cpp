#include "select/choice.hpp"

#include <cmath>

#include "parallel/route.hpp"
#include "select/communities.hpp"
#include "select/criteria/hard_search.hpp"
#include "select/mixture/selection.hpp"
#include "select/refinement.hpp"
#include "select/regions/regions.hpp"
#include "select/shapes/points.hpp"
#include "select/tree/linkage.hpp"

namespace pairfuse {
namespace {

/// The least criterion, the first on a tie; with no score at all, the fewest clusters.
std::size_t best_by_bic(const SelectionProblem& problem) {
  const std::vector<PathFit>& path = problem.path;
  const auto criterion = [&](std::size_t k) {
    return (problem.options.select == "mbic" ? path[k].summary.mbic : path[k].summary.bic)
        .value_or(std::numeric_limits<double>::infinity());
  };
  std::size_t best = path.size() - 1;
  for (std::size_t k = best; k-- > 0;) {
    if (std::isfinite(criterion(k)) && criterion(k) <= criterion(best)) best = k;
  }
  return best;
}

std::size_t best_fit(const SelectionProblem& problem) {
  const std::string& rule = problem.options.select;
  const bool by_mixture = rule == "cv" || (rule == "auto" && !problem.options.communities);
  const std::optional<std::size_t> best =
      by_mixture && problem.path.size() > 1 ? best_as_mixture(problem) : std::nullopt;
  return best ? *best : best_by_bic(problem);
}

Choice from_tree(const SelectionProblem& problem, const Matrix& tree, bool is_users_graph) {
  const Global wanted = problem.options.clusters.value();
  const Communicator& comm = problem.comm();
  const double unjoined = is_users_graph ? unjoined_height(problem.path.back().summary.lambda)
                                         : std::numeric_limits<double>::infinity();
  const Ownership units = Ownership::even(comm, problem.fusion.graph.nodes().total());
  const std::vector<Global> labels =
      cut_linkage(comm, units, tree, wanted, std::llround(problem.least_size()), unjoined);
  std::size_t fit = 0;
  while (fit + 1 < problem.path.size() && problem.path[fit].estimate.clusters.count > wanted) ++fit;
  return {labelled(problem.fusion, fetch_rows(comm, units, labels, problem.unit_of_node)), fit, false};
}

std::optional<Choice> search(const SelectionProblem& problem, const Matrix& tree, bool is_users_graph) {
  if (is_users_graph) return refine_regions(problem, tree);
  if (problem.is_plain_bic()) return best_hard_partition(problem);
  if (problem.type.outcome == Outcome::values) return cluster_points(problem, tree);
  std::optional<Choice> choice = mixture::choose(problem);
  return choice ? std::move(choice) : best_hard_partition(problem);
}

}  // namespace

Grouped labelled(const Fusion& fusion, const std::vector<Global>& labels) {
  const Ownership& nodes = fusion.graph.nodes();
  return {partition_by_label(fusion.comm(), nodes, labels), fusion.pooled(), fusion.model.shape()};
}

Choice choose_partition(const SelectionProblem& problem, const Matrix& tree, bool is_users_graph) {
  const Options& options = problem.options;
  if (options.refine && !options.communities) {
    if (std::optional<Choice> refined = search(problem, tree, is_users_graph)) return std::move(*refined);
  }
  if (options.clusters) return from_tree(problem, tree, is_users_graph);
  const std::size_t fit = best_fit(problem);
  const Grouped& fused = problem.path[fit].estimate;
  return {options.communities ? find_communities(problem, fused) : fused, fit, false};
}

}  // namespace pairfuse
