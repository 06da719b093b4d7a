#include "select/mixture/stages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "select/mixture/posterior.hpp"

namespace pairfuse::mixture {
namespace {

/// The sample has this many units, or more if they hold fewer rows than this, or this many for each cluster
/// that was asked for. Its size decides the time, and not the answer, since all units are tried for splits
/// afterwards.
constexpr double kSampledUnits = 1500;
constexpr double kSampledRows = 15000;
constexpr double kUnitsPerCluster = 100;
/// A pilot search takes this share of such a sample. It sorts out the models that are far from the best.
constexpr double kPilotShare = 0.2;
constexpr int kFolds = 5;
constexpr double kFoldTolerance = 0.01;

template <class Keeps>
Units subset(const Data& data, const Units& units, Keeps keeps) {
  std::vector<Local> places;
  for (Local k = 0; k < units.nodes.size(); ++k) {
    if (keeps(units.nodes[k])) places.push_back(k);
  }
  return {data.comm, take_rows(units.nodes, places), take_rows(units.weights, places)};
}

double sampled_share(const Data& data, const Units& units, const Goal& goal) {
  std::size_t rows = 0;
  for (const Local node : units.nodes) rows += data.density->rows(node).count;
  return std::max(std::max(kSampledUnits, kUnitsPerCluster * static_cast<double>(goal.clusters.value_or(0))) /
                      units.total,
                  kSampledRows / static_cast<double>(data.comm.count(rows)));
}

/// Two stages do not pay for a sample of over a half.
double or_all(double share) { return share > 0.5 ? 1 : share; }

Goal goal_of_sample(Goal goal, double share) {
  goal.least_size = std::max(1.0, std::floor(share * goal.least_size));
  return goal;
}

void explore(const Data& data, const Units& units, const Plan& plan, Search& search) {
  const double share = or_all(kPilotShare * sampled_share(data, units, plan.goal));
  if (share == 1 || plan.goal.clusters || plan.cross_validates) return search.explore();
  const Units sample = sample_of(data, units, plan.lots, share);
  Search pilot(data, sample, goal_of_sample(plan.goal, share));
  pilot.explore();
  search.explore_after(pilot);
}

Search::Table::key_type key_of(const Model& model) {
  return {model.count(), model.parameters.components(), model.parameters.terms()};
}

/// Among the best mixtures of each size.
void cross_validate(const Data& data, const Units& units, const std::vector<double>& lots,
                    const Search& search, Found& found) {
  found.criterion = kValidatedName;
  found.table.clear();
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [size, model] : search.by_size()) {
    const double deviance =
        held_out_deviance(data, units, lots, [&, &start = model.parameters](const Units& training) {
          return fit(data, {data, training}, start, 0, {kFoldTolerance}).parameters;
        });
    if (!std::isfinite(deviance)) continue;
    found.table[key_of(model)] = deviance;
    if (deviance < least) least = deviance, found.model = model;
  }
  found.chosen = key_of(found.model);
}

std::optional<Found> outcome_of(const Search& search) {
  if (search.best() == nullptr) return std::nullopt;
  return Found{*search.best(), std::string(kCriterionName), search.table(), key_of(*search.best())};
}

/// How often a unit is drawn: Poisson with a mean of 1, which needs no draws on other ranks.
double multiplicity(Random random) {
  double count = 0;
  for (double product = random.uniform(); product > std::exp(-1.0); product *= random.uniform()) ++count;
  return count;
}

}  // namespace

Units sample_of(const Data& data, const Units& units, const std::vector<double>& lots, double share) {
  return subset(data, units, [&](Local node) { return lots[node] < share; });
}

double held_out_deviance(const Data& data, const Units& units, const std::vector<double>& lots,
                         const std::function<Parameters(const Units&)>& train) {
  double deviance = 0;
  for (int fold = 0; fold < kFolds; ++fold) {
    // The lot's last digits are unrelated to its being in the sample.
    const auto is_held = [&](Local node) {
      return static_cast<Global>(std::ldexp(lots[node], 40)) % kFolds == fold;
    };
    const Units training = subset(data, units, std::not_fn(is_held));
    const Units held = subset(data, units, is_held);
    const Parameters trained = train(training);
    UnitLikelihood unit(*data.density, data.covariates, trained);
    for (std::size_t k = 0; k < held.nodes.size(); ++k)
      deviance -= 2 * held.weights[k] * unit.evaluate(held.nodes[k]);
  }
  return data.comm.sum(deviance);
}

Units search_sample(const Data& data, const Units& units, const std::vector<double>& lots, const Goal& goal) {
  return sample_of(data, units, lots, or_all(sampled_share(data, units, goal)));
}

std::optional<Found> find_mixture(const Data& data, const Units& units, const Plan& plan) {
  const Units sample = search_sample(data, units, plan.lots, plan.goal);
  const double share = sample.total / units.total;
  Search first(data, sample, goal_of_sample(plan.goal, share));
  explore(data, units, plan, first);
  if (plan.challenge) plan.challenge(sample, first);
  const bool cross_validates = plan.cross_validates && !plan.goal.clusters;
  if (share == 1 && !cross_validates) first.polish();
  std::optional<Found> found = outcome_of(first);
  if (!found || (share == 1 && !cross_validates)) return found;
  if (cross_validates) cross_validate(data, sample, plan.lots, first, *found);

  Search second(data, units, plan.goal);
  second.extend(found->model.parameters, !cross_validates);
  second.polish();
  std::optional<Found> whole = outcome_of(second);
  if (!whole || whole->chosen != found->chosen) return whole;
  // The sample's table is the fuller one.
  found->model = std::move(whole->model);
  if (share < 1) found->criterion += fmt::format(" of {} sampled units", sample.total);
  return found;
}

std::vector<Local> likeliest(const Matrix& memberships) {
  std::vector<Local> labels(memberships.rows());
  for (std::size_t k = 0; k < labels.size(); ++k)
    labels[k] = static_cast<Local>(std::max_element(memberships[k], memberships[k + 1]) - memberships[k]);
  return labels;
}

Bootstrap bootstrap(const Data& data, const Plan& plan, const std::vector<Local>& labels,
                    std::size_t clusters, const std::vector<Global>& unit_of_node, const Options& options) {
  Bootstrap repeated{{}, std::vector<double>(clusters)};
  for (int repetition = 1; repetition <= options.bootstrap; ++repetition) {
    std::vector<Local> nodes;
    std::vector<double> counts;
    for (Local node = 0; node < labels.size(); ++node) {
      const double count = multiplicity(Random(scramble(options.seed) + repetition, unit_of_node[node]));
      if (count > 0) nodes.push_back(node), counts.push_back(count);
    }
    const Units resample(data.comm, std::move(nodes), std::move(counts));
    const std::optional<Found> found = resample.total > 0 ? find_mixture(data, resample, plan) : std::nullopt;
    const std::size_t count = found ? found->model.count() : 0;
    repeated.clusters.push_back(static_cast<Global>(count));
    if (!found) continue;
    const std::vector<Local> others = likeliest(
        find_memberships(*data.density, data.covariates, found->model.parameters, found->model.clusters));
    // The last row and column hold the margins.
    Matrix both(clusters + 1, count + 1);
    for (std::size_t node = 0; node < labels.size(); ++node)
      ++both[labels[node]][others[node]], ++both[labels[node]][count], ++both[clusters][others[node]];
    data.comm.sum(both.values());
    for (std::size_t own = 0; own < clusters; ++own) {
      double best = 0;
      for (std::size_t other = 0; other < count; ++other)
        best =
            std::max(best, both[own][other] / (both[own][count] + both[clusters][other] - both[own][other]));
      repeated.stability[own] += best / options.bootstrap;
    }
  }
  return repeated;
}

}  // namespace pairfuse::mixture
