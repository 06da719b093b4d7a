#include "select/regions/regions.hpp"

#include <fmt/format.h>

#include <cmath>

#include "graph/builder.hpp"
#include "graph/chain.hpp"
#include "pairfuse/error.hpp"
#include "select/numbering.hpp"
#include "select/regions/certainty.hpp"
#include "select/regions/local_variances.hpp"
#include "select/regions/term_regions.hpp"

namespace pairfuse {
namespace {

/// The floors that hold whatever the options say, if the number of regions is free.
double default_least_region(const SelectionProblem& problem) {
  constexpr double kValuesPerCoefficient = 5;
  // The floor must leave room for this many regions.
  constexpr double kRoomForRegions = 10;
  const double per_unit =
      problem.scorer.sums().values / problem.units() / static_cast<double>(problem.shape().p);
  // Units that cannot determine their own coefficients must pool enough rows, or the refit follows their
  // noise.
  if (problem.fusion.model.regression() != nullptr && per_unit < 1)
    return std::ceil(std::min(kValuesPerCoefficient / per_unit, problem.units() / kRoomForRegions));
  // Without a variance of its own, a unit that differs from all around it is an outlier.
  return problem.scorer.variance() > 0 ? 1 : 2;
}

double cost_of_region(const SelectionProblem& problem, double coefficients) {
  const double per_parameter = problem.parameter_cost(std::max(problem.scorer.sums().observations, 2.0));
  return problem.is_plain_bic() ? coefficients * per_parameter
                                : region_cost(coefficients, per_parameter, problem.units());
}

/// The criterion's costs, and the user's floors.
RegionRules rules_of(const SelectionProblem& problem) {
  const Options& options = problem.options;
  return {cost_of_region(problem, static_cast<double>(problem.shape().p)),
          problem.is_plain_bic() ? 0 : edge_cost(problem.fusion.graph),
          static_cast<double>(options.min_cluster_size.value_or(1)), options.min_total.value_or(0)};
}

/// The components of the graph that are too small to be regions.
struct Islands {
  /// Collective.
  Islands(const SelectionProblem& problem, const RegionRules& floors) {
    const Partition& connected = problem.fusion.connected;
    const std::vector<double> sizes = group_sizes(connected);
    std::vector<double> totals(connected.parts);
    for (std::size_t node = 0; node < problem.totals.values().size(); ++node)
      totals[connected.part_of[node]] += problem.totals[node][0];
    connected.groups.sum(totals);
    // A number of regions that needs the single units has them.
    const Global joined =
        problem.fusion.graph.nodes().total() - problem.comm().count(std::ranges::count(sizes, 1));
    const double least = problem.options.clusters.value_or(1) > joined ? 1 : 2;
    for (const Local part : connected.part_of)
      of_node.push_back(sizes[part] < least || floors.shortfall(sizes[part], totals[part]) > 0);
    units = problem.comm().count(std::ranges::count(of_node, true));
    const std::vector<Local> firsts = first_nodes(connected, problem.unit_of_node);
    large_parts =
        problem.comm().count(std::ranges::count_if(firsts, [&](Local node) { return !of_node[node]; }));
  }

  std::vector<bool> of_node;
  Global units = 0;
  Global large_parts = 0;  ///< The other components.
};

std::string floors_in_words(const Options& options) {
  std::string words = options.min_cluster_size ? fmt::format("{} units", *options.min_cluster_size) : "";
  if (options.min_total)
    words += fmt::format("{}a total of {:g}", words.empty() ? "" : " and ", *options.min_total);
  return words.empty() ? "one unit" : words;
}

/// Collective. Throws InputError if no search could succeed.
void require_room(const SelectionProblem& problem, const Islands& islands) {
  const Options& options = problem.options;
  const Global wanted = options.clusters.value_or(1);
  if (islands.large_parts == 0 && (options.min_cluster_size || options.min_total))
    throw InputError(fmt::format("no connected part of the graph holds {}", floors_in_words(options)));
  if (options.clusters && wanted < islands.large_parts)
    throw InputError(too_few_clusters(wanted, islands.large_parts));
}

std::vector<double> own_losses(const Fusion& fusion) {
  std::vector<double> losses;
  if (fusion.model.is_quadratic()) return losses;
  const Point own = fusion.own();
  for (std::size_t node = 0; node < fusion.model.units(); ++node)
    losses.push_back(fusion.model.unit_loss(node, own.beta[node], own.shared.data()));
  return losses;
}

/// Collective. The criterion's own choice, if that has as many regions as wanted and leaves only independent
/// noise. Otherwise the regions are a summary, and those of least loss are best.
RegionFit given_count(const SelectionProblem& problem, const RegionProblem& regions, RegionSearch& search) {
  const Options& options = problem.options;
  const auto count = static_cast<std::size_t>(options.clusters.value());
  const RegionFit& own = search.best();
  if (own.count() == count && !own.noise.is_dependent()) return own;
  // The floor that only keeps outliers from using up the regions gives way if it must.
  for (const double least_size :
       {problem.least_size(), static_cast<double>(options.min_cluster_size.value_or(1))}) {
    const RegionRules floors{.least_size = least_size, .least_total = regions.rules.least_total};
    if (std::optional<RegionFit> fit = search.with_count(count, floors, options.seed)) return std::move(*fit);
  }
  throw InputError(fmt::format(
      "{} {} connected regions of at least {} each: ask for fewer, or lower --min-cluster-size or "
      "--min-total",
      regions.is_chain ? "the chain has no" : "the search found no", count, floors_in_words(options)));
}

/// Collective.
Choice publish(const SelectionProblem& problem, const RegionProblem& regions, RegionSearch& search,
               const RegionFit& fit, const std::vector<Local>& by_term, bool has_local_variances) {
  const Partition clusters =
      partition_by_label(problem.comm(), regions.graph.nodes(), {fit.labels.begin(), fit.labels.end()});
  Choice choice{Grouped(clusters, search.loss().on_nodes(fit), problem.shape()), std::nullopt, false};
  Evidence& evidence = choice.evidence;
  evidence.criterion =
      regions.is_plain ? (problem.options.select == "mbic" ? "modified BIC" : "BIC") : "region BIC";
  std::map<std::size_t, ScoredModel> scores = search.scores();
  scores[fit.count()] = {static_cast<std::int64_t>(fit.count()),
                         fit.noise.describe() + (by_term.empty() ? "" : ", regions by term"), fit.criterion,
                         true};
  for (auto& [count, scored] : scores) {
    if (has_local_variances) scored.model = "unequal variances + " + scored.model;
    evidence.candidates.push_back(std::move(scored));
  }
  if (!by_term.empty()) {
    const std::size_t p = problem.shape().p;
    const std::vector<Local> numbers =
        in_order_of_first_units(problem.comm(), fit.labels, fit.count(), problem.unit_of_node);
    choice.term_regions.resize(by_term.size());
    for (std::size_t region = 0; region < fit.count(); ++region)
      std::copy_n(&by_term[region * p], p, &choice.term_regions[numbers[region] * p]);
  }
  evidence.has_continuum = fit.noise.has_unit_effect() || fit.noise.is_dependent() || fit.noise.has_trend();
  evidence.model = {"regions",
                    {{"inflation", Matrix(1, 1, {fit.noise.mean(&ColumnNoise::inflation)})},
                     {"correlation", Matrix(1, 1, {fit.noise.mean(&ColumnNoise::correlation)})}}};
  const std::size_t gradual =
      add_certainty(regions, search.blocks_of(fit), fit, problem.unit_of_node, evidence);
  if (fit.noise.has_trend()) {
    choice.notes.emplace_back(
        "The series has a linear trend, which is no break. The estimates are mean levels; for the slope, fit "
        "a "
        "regression on the time.");
  } else if (gradual > 0) {
    choice.notes.push_back(
        fmt::format("The series drifts rather than jumps at {} of its breaks, where the segments only "
                    "summarise its level. "
                    "A random walk drifts too: if this may be one, fit its differences.",
                    gradual));
  }
  return choice;
}

}  // namespace

std::optional<Choice> refine_regions(const SelectionProblem& problem) {
  const Fusion& fusion = problem.fusion;
  const Options& options = problem.options;
  RegionRules rules = rules_of(problem);
  const Islands islands(problem, rules);
  require_room(problem, islands);
  if (fusion.connected.count == fusion.graph.nodes().total()) return std::nullopt;
  if (!options.min_cluster_size)
    rules.least_size = std::max(default_least_region(problem), problem.least_size());

  const bool is_chain = GraphSpec::is_chain(options.graph) && fusion.connected.count == 1;
  const std::vector<Global> places = fusion.graph.with_ghosts(
      is_chain ? chain_positions(problem.comm(), problem.rows, problem.unit_of_node) : problem.unit_of_node);
  const RegionProblem regions{
      fusion.graph,
      fusion.weights,
      fusion.model,
      places,
      islands.of_node,
      problem.totals.values(),
      is_chain,
      rules,
      problem.scorer.variance(),
      own_losses(fusion),
      problem.is_plain_bic(),
      is_chain && (problem.shape().p == 1 || problem.shape().curvature == Curvature::isotropic)};
  std::optional<RegionSearch> search(std::in_place, regions, fusion.pooled(), std::vector<double>());
  search->run(problem.path);
  const std::optional<std::vector<double>> variances = local_variances(regions, *search);
  if (variances) search.emplace(regions, fusion.pooled(), *variances).run(problem.path);

  const auto published = [&](const RegionFit& fit, const std::vector<Local>& by_term = {}) {
    return publish(problem, regions, *search, fit, by_term, variances.has_value());
  };
  Choice choice = [&] {
    if (options.clusters) return published(given_count(problem, regions, *search));
    if (!fusion.penalty.type->separable || problem.shape().p == 1) return published(search->best());
    const auto [fit, of_region] = term_regions(regions, *search, cost_of_region(problem, 1),
                                               !options.min_cluster_size && !options.min_total);
    return published(fit, of_region);
  }();
  if (islands.units > 0) {
    choice.notes.push_back(
        fmt::format("Units on islands ({}) joined the region most like them.", islands.units));
    for (const bool is_island : islands.of_node) choice.flags.push_back(is_island ? kIsolated : 0);
  }
  return choice;
}

}  // namespace pairfuse
