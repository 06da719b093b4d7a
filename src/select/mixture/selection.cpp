#include "select/mixture/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/random.hpp"
#include "select/cluster_table.hpp"
#include "select/mixture/moves.hpp"
#include "select/mixture/posterior.hpp"
#include "select/mixture/stages.hpp"
#include "select/mixture/stored.hpp"
#include "select/numbering.hpp"

namespace pairfuse::mixture {
namespace {

Units all_units(const Data& data) {
  std::vector<Local> nodes(data.covariates.rows());
  std::iota(nodes.begin(), nodes.end(), 0);
  return {data.comm, std::move(nodes)};
}

std::vector<double> lots_of(const Options& options, const std::vector<Global>& unit_of_node) {
  std::vector<double> lots(unit_of_node.size());
  std::ranges::transform(unit_of_node, lots.begin(), [&](Global unit) { return lot_of(options.seed, unit); });
  return lots;
}

/// Offers the path's partitions, each with at least twice the clusters of the last.
void challenge_by_path(const SelectionProblem& problem, const Units& units, Search& search) {
  // A cluster of fewer of the searched units is left to the others.
  constexpr double kLeastUnits = 4;
  const double least_size = kLeastUnits * problem.units() / units.total;
  std::size_t last = 1;
  for (auto fit = problem.path.rbegin(); fit != problem.path.rend(); ++fit) {
    if (std::cmp_less(fit->estimate.clusters.count, 2 * last)) continue;
    const ClusterTable table(problem.comm(), fit->estimate,
                             static_cast<std::size_t>(units.total / kLeastUnits), least_size);
    if (table.sizes.size() < 2 * last ||
        std::reduce(table.sizes.begin(), table.sizes.end()) < problem.units() / 2)
      continue;
    search.challenge(take_rows(table.of_node, units.nodes), last = table.sizes.size());
  }
}

std::vector<ScoredModel> candidates_of(const Found& found) {
  std::vector<ScoredModel> candidates;
  for (const auto& [key, criterion] : found.table) {
    const auto& [clusters, components, terms] = key;
    candidates.push_back(
        {static_cast<Global>(clusters),
         describe(terms) + (components > clusters ? fmt::format(", in {} components", components) : ""),
         criterion, key == found.chosen});
  }
  sort_candidates(candidates);
  return candidates;
}

/// The same components, with log odds that are linear in the data's covariates of membership. The search runs
/// without those, since one that shifts units by degrees would gain only in a mixture, and so make groups.
Model with_membership(const Data& data, const Model& model) {
  constexpr double kTolerance = 1e-4;
  const Parameters& found = model.parameters;
  Parameters start(data.dimensions, found.terms(), found.components());
  for (std::size_t k = 0; k < found.components(); ++k)
    copy_row(&start[start.centre(k)], &found[found.centre(k)], found.record_size());
  copy_row(&start[start.shared()], &found[found.shared()], found.common_size());
  const Units units = all_units(data);
  return {fit(data, {data, units}, std::move(start), parameter_cost(units.total), {kTolerance}),
          model.clusters};
}

/// Gives the clusters the numbers of the result, and returns the memberships.
Matrix renumber(const SelectionProblem& problem, const Data& data, Model& model) {
  const Matrix found = find_memberships(*data.density, data.covariates, model.parameters, model.clusters);
  const std::vector<Local> numbers =
      in_order_of_first_units(problem.comm(), likeliest(found), found.columns(), problem.unit_of_node);
  model.clusters = take_rows(numbers, model.clusters);
  Matrix memberships(found.rows(), found.columns());
  for (std::size_t node = 0; node < found.rows(); ++node) {
    for (std::size_t k = 0; k < numbers.size(); ++k) memberships[node][numbers[k]] = found[node][k];
  }
  return memberships;
}

}  // namespace

std::optional<Choice> choose(const SelectionProblem& problem) {
  const Options& options = problem.options;
  const Point pooled = problem.fusion.pooled();
  const auto data_with = [&](const Matrix& membership) {
    return std::make_shared<const Data>(problem.comm(), problem.type, options, problem.rows, pooled,
                                        membership);
  };
  const auto searched = data_with(Matrix(problem.rows.units(), 0));
  Plan plan{
      {options.clusters, problem.least_size(), options.select == "mbic" ? problem.scorer.mbic_constant() : 1},
      lots_of(options, problem.unit_of_node),
      options.select == "cv",
      [&](const Units& units, Search& search) { challenge_by_path(problem, units, search); }};
  std::optional<Found> found = find_mixture(*searched, all_units(*searched), plan);
  if (!found) return std::nullopt;

  Model& model = found->model;
  const bool has_membership = problem.membership.columns() > 0 && model.count() > 1;
  const auto data = has_membership ? data_with(problem.membership) : searched;
  if (has_membership) model = with_membership(*data, model);
  Matrix memberships = renumber(problem, *data, model);
  const std::vector<Local> labels = likeliest(memberships);
  Choice choice{
      {partition_by_label(problem.comm(), problem.fusion.graph.nodes(), {labels.begin(), labels.end()}),
       pooled, problem.shape()}};
  if (std::cmp_not_equal(choice.estimate.clusters.count, model.count())) return std::nullopt;
  Evidence& evidence = choice.evidence;
  const Terms& terms = model.parameters.terms();
  evidence.criterion = found->criterion;
  evidence.candidates = candidates_of(*found);
  evidence.has_continuum =
      terms.effects != Effects::none || (terms.overdispersion && data->density->traits().are_shares);
  evidence.model = store(*data, problem.design, model);
  for (std::size_t node = 0; node < labels.size(); ++node)
    evidence.probabilities.push_back(memberships[node][labels[node]]);
  evidence.memberships = std::move(memberships);
  if (model.count() > 1) {
    const auto posterior = std::make_shared<const Posterior>(data, model, plan.lots);
    if (has_membership) choice.membership_effects = posterior->membership_effects(problem.membership_names);
    choice.soft_labels = posterior;
  } else if (problem.membership.columns() > 0) {
    choice.notes.emplace_back("With one cluster, the covariates of membership have nothing to predict.");
  }
  if (model.count() > 1 && !options.clusters && terms.effects == Effects::factors &&
      terms.rank == greatest_rank(*data) && terms.rank < data->free_width())
    choice.notes.push_back(
        fmt::format("Units differ by degrees in {} directions, the most that is fitted for so many "
                    "coefficients. Some clusters may only divide a spread in further directions.",
                    terms.rank));
  plan.challenge = nullptr;
  if (options.bootstrap > 0)
    evidence.bootstrap = bootstrap(*searched, plan, labels, model.count(), problem.unit_of_node, options);
  return choice;
}

std::vector<std::optional<double>> score_path(const SelectionProblem& problem) {
  // A mixture of more, or of clusters under three units, has too much to pay for to be the best.
  constexpr double kMostClusters = 100;
  const Data data(problem.comm(), problem.type, problem.options, problem.rows, problem.fusion.pooled(),
                  Matrix(problem.rows.units(), 0));
  const std::vector<double> lots = lots_of(problem.options, problem.unit_of_node);
  const Units sample = search_sample(data, all_units(data), lots, {});
  Search search(data, sample, {});
  search.explore();
  std::vector<std::optional<double>> criteria(problem.path.size());
  for (std::size_t k = 0; k < criteria.size() && search.best() != nullptr; ++k) {
    const Grouped& fused = problem.path[k].estimate;
    if (static_cast<double>(fused.clusters.count) > std::clamp(sample.total / 3, 1.0, kMostClusters))
      continue;
    const auto count = static_cast<std::size_t>(fused.clusters.count);
    const std::vector<Local> labels = ClusterTable(problem.comm(), fused, count).of_node;
    // The noise is that of the best mixture.
    const Parameters start = search.best()->parameters.with_components(std::vector<std::size_t>(count));
    const auto train = [&](const Units& units) {
      return fit_to_labels(data, units, take_rows(labels, units.nodes), start);
    };
    const double criterion = problem.options.select == "cv"
                                 ? held_out_deviance(data, sample, lots, train)
                                 : criterion_at(data, sample, train(sample), parameter_cost(sample.total));
    if (std::isfinite(criterion)) criteria[k] = criterion;
  }
  return criteria;
}

std::vector<Local> quick_labels(const Communicator& comm, const ModelType& type, const Options& options,
                                const Rows& rows, const Point& pooled,
                                const std::vector<Global>& unit_of_node) {
  constexpr double kUnits = 400;
  const Data data(comm, type, options, rows, pooled, Matrix(rows.units(), 0));
  const Units all = all_units(data);
  const Units sample = sample_of(data, all, lots_of(options, unit_of_node), kUnits / all.total);
  Search search(data, sample, {});
  search.explore();
  const Model* best = search.best();
  if (best == nullptr) return std::vector<Local>(rows.units());
  return likeliest(find_memberships(*data.density, data.covariates, best->parameters, best->clusters));
}

}  // namespace pairfuse::mixture
