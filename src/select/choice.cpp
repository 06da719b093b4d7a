#include "select/choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "parallel/route.hpp"
#include "select/communities.hpp"
#include "select/criteria/hard_search.hpp"
#include "select/mixture/selection.hpp"
#include "select/regions/regions.hpp"
#include "select/shapes/points.hpp"
#include "select/tree/linkage.hpp"

namespace pairfuse {
namespace {

/// Each fit's criterion, where it has one, and the criterion's name.
std::pair<std::vector<std::optional<double>>, std::string> score_path(const SelectionProblem& problem) {
  const std::string& rule = problem.options.select;
  const bool by_mixture = (rule == "cv" || (rule == "auto" && !problem.options.communities)) &&
                          problem.type.outcome != Outcome::values && problem.path.size() > 1;
  std::vector<std::optional<double>> criteria;
  if (by_mixture) criteria = mixture::score_path(problem);
  if (std::ranges::any_of(criteria, [](const auto& criterion) { return criterion.has_value(); }))
    return {criteria, std::string(rule == "cv" ? mixture::kValidatedName : mixture::kCriterionName)};
  criteria.clear();
  for (const PathFit& fit : problem.path)
    criteria.push_back(rule == "mbic" ? fit.summary.mbic : fit.summary.bic);
  return {criteria, rule == "mbic" ? "modified BIC" : "BIC"};
}

/// The fit with the least criterion, the first on a tie; with no score at all, the one with the fewest
/// clusters.
Choice best_fit(const SelectionProblem& problem) {
  const auto [criteria, name] = score_path(problem);
  const auto least = std::ranges::min_element(criteria, {}, [](const std::optional<double>& criterion) {
    return criterion.value_or(std::numeric_limits<double>::infinity());
  });
  const std::size_t best = least->has_value() ? least - criteria.begin() : criteria.size() - 1;
  Choice choice{problem.path[best].estimate, best, false};
  if (least->has_value()) choice.evidence.criterion = name;
  for (std::size_t k = 0; k < criteria.size(); ++k) {
    const Fit& fit = problem.path[k].summary;
    if (const std::optional<double> criterion = criteria[k])
      choice.evidence.candidates.push_back(
          {fit.estimate.clusters, fmt::format("fused at λ = {:g}", fit.lambda), *criterion, k == best});
  }
  sort_candidates(choice.evidence.candidates);
  return choice;
}

Choice from_tree(const SelectionProblem& problem, const Matrix& tree, bool is_users_graph) {
  const Global wanted = problem.options.clusters.value();
  const Communicator& comm = problem.comm();
  const double unjoined = is_users_graph ? unjoined_height(problem.path.back().summary.lambda)
                                         : std::numeric_limits<double>::infinity();
  const Ownership units = Ownership::even(comm, problem.fusion.graph.nodes().total());
  const std::vector<Global> labels =
      cut_linkage(comm, units, tree, wanted, std::llround(problem.least_size()), unjoined);
  return {labelled(problem.fusion, fetch_rows(comm, units, labels, problem.unit_of_node)), std::nullopt,
          false};
}

std::optional<Choice> search(const SelectionProblem& problem, bool is_users_graph) {
  if (is_users_graph) return refine_regions(problem);
  if (problem.is_plain_bic()) return best_hard_partition(problem);
  if (problem.type.outcome == Outcome::values) return cluster_points(problem);
  if (std::optional<Choice> choice = mixture::choose(problem)) return choice;
  std::optional<Choice> hard = best_hard_partition(problem);
  if (hard) {
    hard->notes.emplace_back(
        "No mixture keeps this many clusters apart, so they are the partition of greatest likelihood, and "
        "have no "
        "probabilities, effects of membership or bootstrap.");
  }
  return hard;
}

}  // namespace

Grouped labelled(const Fusion& fusion, const std::vector<Global>& labels) {
  const Ownership& nodes = fusion.graph.nodes();
  return {partition_by_label(fusion.comm(), nodes, labels), fusion.pooled(), fusion.model.shape()};
}

Choice choose_partition(const SelectionProblem& problem, const Matrix& tree, bool is_users_graph) {
  const Options& options = problem.options;
  if (options.refine && !options.communities) {
    if (std::optional<Choice> refined = search(problem, is_users_graph)) return std::move(*refined);
  }
  if (options.clusters) return from_tree(problem, tree, is_users_graph);
  Choice choice = best_fit(problem);
  if (options.communities) choice.estimate = find_communities(problem, choice.estimate);
  return choice;
}

}  // namespace pairfuse
