#include "select/criteria/reassignment.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "model/forms.hpp"
#include "parallel/stop.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// In units of −log L: far above rounding, and far below what a criterion can tell apart.
constexpr double kResolution = 1e-6;
/// Of a unit's mean curvature: enough to outweigh the rounding in a cluster's gradient.
constexpr double kLeastCurvatureShare = 1e-10;
/// A row whose loss is not quadratic takes an exponential and a logarithm in every comparison.
constexpr double kNonlinearCost = 8;
/// A pass compares a unit with as many near clusters as this much arithmetic allows,
constexpr double kPassBudget = 5e5;
/// and at least with its own and about those that border it: 3p + 1, up to this many.
constexpr std::size_t kBorderingClusters = 25;
/// Only a coefficient on its way to infinity, or a user's majorised loss, takes more than a few steps.
constexpr int kMostSteps = 200;
/// A key keeps 20 bits of a double's 52, so that rounding does not reach it.
constexpr unsigned kDroppedBits = 32;

}  // namespace

std::vector<Relocation> cheapest(const Communicator& comm, std::vector<Relocation> offers, std::size_t most) {
  const auto keep_cheapest = [&] {
    const std::size_t kept = std::min(most, offers.size());
    std::ranges::partial_sort(
        offers, offers.begin() + static_cast<std::ptrdiff_t>(kept), {},
        [](const Relocation& offer) { return std::tie(offer.cost, offer.unit, offer.to); });
    offers.resize(kept);
  };
  keep_cheapest();
  offers = comm.gather_all(offers);
  keep_cheapest();
  return offers;
}

Reassigner::Reassigner(const SelectionProblem& problem)
    : problem_(problem), model_(problem.fusion.model), pooled_(problem.fusion.pooled()) {
  const Shape& shape = model_.shape();
  pass_cost_ = (model_.regression() != nullptr ? problem.scorer.sums().observations : problem.units()) *
               static_cast<double>(shape.p + shape.q);
  if (model_.regression() != nullptr && !model_.is_quadratic()) pass_cost_ *= kNonlinearCost;
  neighbours_ = std::max(std::min(3 * shape.p + 1, kBorderingClusters),
                         static_cast<std::size_t>(kPassBudget / pass_cost_));

  const Point own = problem.fusion.own();
  const double total = comm().sum(model_.objective(pooled_));
  for (Local unit = 0; unit < model_.units(); ++unit) {
    own_objectives_.push_back(model_.unit_objective(unit, own.beta[unit], own.shared.data()));
    const double share = model_.unit_objective(unit, pooled_.beta[unit], pooled_.shared.data()) / total;
    // The offset keeps the simple fractions of balanced data off the edges between keys.
    keys_.push_back(std::bit_cast<std::uint64_t>(share * std::numbers::pi) >> kDroppedBits);
  }
  model_.expand(pooled_, units_);
  const Quadratic all = sum_units(units_, std::vector<Local>(model_.units()), 1);
  metric_.resize(shape.curvature_size());
  add_scaled(metric_.data(), 1 / problem.units(), all.curvature(0), metric_.size());
  least_curvature_ = kLeastCurvatureShare * mean_curvatures(all)[0] / problem.units();
}

double Reassigner::pass_cost(std::size_t count) const {
  // A refit and a round of single moves cost about as much as comparing this many clusters.
  constexpr double kFew = 12;
  return pass_cost_ * std::max(1.0, static_cast<double>(std::min(count, neighbours_)) / kFew);
}

double Reassigner::resolution(double objective) const {
  return kResolution * problem_.scorer.scale_at(objective);
}

double Reassigner::tolerance(double objective, double share) const {
  return std::max(resolution(objective), share * (objective - problem_.fusion.own_objective));
}

double Reassigner::excess(const Labelling& state, Local unit) const {
  return model_.unit_objective(unit, state.centres[state.labels[unit]], state.shared.data()) -
         own_objectives_[unit];
}

Relocation Reassigner::relocation(const Labelling& state, Local unit, Local to, double cost) const {
  return {cost, problem_.unit_of_node[unit], problem_.fusion.graph.nodes().global(unit), state.labels[unit],
          to};
}

void Reassigner::apply(const Relocation& move, Labelling& state) const {
  const Ownership& nodes = problem_.fusion.graph.nodes();
  if (nodes.owns(move.node)) state.labels[nodes.local(move.node)] = move.to;
}

Labelling Reassigner::one_cluster() {
  const std::size_t p = model_.shape().p;
  Labelling state{std::vector<Local>(model_.units()), Matrix(1, p), pooled_.shared};
  std::fill_n(state.centres[0], p, -std::numeric_limits<double>::infinity());
  if (model_.units() > 0) copy_row(state.centres[0], pooled_.beta[0], p);
  comm().max(state.centres.values());
  fit(state, 0);
  return state;
}

std::vector<double> Reassigner::sizes(const Labelling& state) const {
  std::vector<double> counts(state.count());
  for (const Local label : state.labels) ++counts[label];
  comm().sum(counts);
  return counts;
}

Point Reassigner::on_nodes(const Labelling& state) const {
  Point point(model_.units(), model_.shape());
  point.shared = state.shared;
  for (Local unit = 0; unit < model_.units(); ++unit)
    copy_row(point.beta[unit], state.centres[state.labels[unit]], model_.shape().p);
  return point;
}

const Quadratic& Reassigner::expand_units(const Labelling& state) {
  if (!model_.is_quadratic()) model_.expand(on_nodes(state), units_);
  return units_;
}

Quadratic Reassigner::sum_units(const Quadratic& units, const std::vector<Local>& labels,
                                std::size_t count) const {
  Quadratic sums(count, model_.shape());
  for (Local unit = 0; unit < labels.size(); ++unit)
    add_scaled(sums.records[labels[unit]], 1, units.records[unit], sums.records.columns());
  comm().sum(sums.records.values());
  if (model_.shape().q == 0) return sums;
  comm().sum(sums.shared_linear = units.shared_linear);
  comm().sum(sums.shared_curvature = units.shared_curvature);
  return sums;
}

double Reassigner::step(Labelling& state) {
  const Shape& shape = model_.shape();
  const std::size_t count = state.count();
  Point at(count, shape);
  at.shared = state.shared;
  for (Local cluster = 0; cluster < count; ++cluster)
    copy_row(at.beta[cluster], state.centres[cluster], shape.p);
  Point move(count, shape);
  const double decrement =
      newton_step(Communicator::alone(), sum_units(expand_units(state), state.labels, count), at,
                  {std::vector<double>(count, least_curvature_)}, move);

  // The last entry is the reach of γ's move alone, so that one wild cluster does not hold γ back.
  std::vector<double> reach(count + 1);
  if (!model_.is_quadratic()) {
    const std::vector<double> still(shape.p);
    for (Local unit = 0; unit < model_.units(); ++unit) {
      const Local cluster = state.labels[unit];
      const auto reach_of = [&](const double* own_move) {
        return model_.reach(unit, at.beta[cluster], at.shared.data(), own_move, move.shared.data());
      };
      reach[cluster] = std::max(reach[cluster], reach_of(move.beta[cluster]));
      if (shape.q > 0) reach[count] = std::max(reach[count], reach_of(still.data()));
    }
    comm().max(reach);
  }
  for (Local cluster = 0; cluster < count; ++cluster) {
    add_scaled(state.centres[cluster], safe_share(std::max(reach[cluster], reach[count])), move.beta[cluster],
               shape.p);
  }
  add_scaled(state.shared.data(), safe_share(reach[count]), move.shared.data(), shape.q);
  return decrement;
}

void Reassigner::fit(Labelling& state, double share) {
  // A second step on a quadratic takes out what the damping left.
  for (int steps = 0; steps < (model_.is_quadratic() ? 2 : kMostSteps); ++steps) {
    if (!(step(state) > tolerance(state.objective, share) / 10)) break;
  }
  state.objective = comm().sum(model_.objective(on_nodes(state)));
}

bool Reassigner::assign(Labelling& state) const {
  struct {
    double objective = 0;
    double moves = 0;
  } sums;
  if (model_.is_quadratic()) sums.objective = model_.objective(on_nodes(state));
  std::vector<Local> labels = state.labels;
  const double tie = resolution(state.objective);
  for_costs(state, [&](const Costs& costs) {
    std::size_t best = costs.own;
    for (std::size_t k = 0; k < costs.clusters.size(); ++k)
      best = costs.values[k] < costs.values[best] - tie ? k : best;
    labels[costs.unit] = costs.clusters[best];
    sums.objective += costs.values[best];
    sums.moves += best != costs.own ? 1 : 0;
  });
  comm().sum_fields(sums);
  state.labels = std::move(labels);
  state.objective = sums.objective;
  return sums.moves > 0;
}

void Reassigner::fill_small(Labelling& state) const {
  const double least = problem_.least_size();
  std::vector<double> counts = sizes(state);
  std::vector<double> present;
  for (Local cluster = 0; cluster < state.count(); ++cluster) {
    while (counts[cluster] < least) {
      for (Local unit = 0; present.size() < model_.units(); ++unit) present.push_back(excess(state, unit));
      std::vector<Relocation> offers;
      for (Local unit = 0; unit < model_.units(); ++unit) {
        if (counts[state.labels[unit]] <= least) continue;
        const double there = model_.unit_objective(unit, state.centres[cluster], state.shared.data());
        offers.push_back(relocation(state, unit, cluster, there - own_objectives_[unit] - present[unit]));
      }
      const auto wanted = static_cast<std::size_t>(least - counts[cluster]);
      for (const Relocation& offer : cheapest(comm(), std::move(offers), wanted)) {
        if (counts[offer.from] <= least) continue;
        --counts[offer.from];
        ++counts[cluster];
        state.objective += offer.cost;
        apply(offer, state);
      }
    }
  }
}

void Reassigner::relax(Labelling& state, double share) {
  for (double last = std::numeric_limits<double>::infinity();; last = state.objective) {
    heed_stop(comm());
    const bool has_moved = assign(state);
    fill_small(state);
    const double enough = tolerance(state.objective, share);
    if (!(last - state.objective > enough)) break;
    if (!(step(state) > enough) && !has_moved) break;
  }
  fit(state, share);
}

}  // namespace pairfuse
