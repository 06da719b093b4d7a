#include "select/criteria/cluster_moves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buckets.hpp"
#include "base/matrix_rows.hpp"
#include "model/forms.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// Enough to favour the leading directions, and few enough that tries differ.
constexpr int kPowerSteps = 3;
constexpr double kNone = -std::numeric_limits<double>::infinity();

/// The clusters, by rising value.
std::vector<Local> ranked(const std::vector<double>& values) {
  std::vector<Local> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Local cluster) { return values[cluster]; });
  return order;
}

/// The same after a random factor on each. The fewer that are to be chosen, the more it takes for tries to
/// differ.
std::vector<Local> roughly_ranked(std::vector<double> values, std::size_t chosen, std::uint64_t draw) {
  for (Local cluster = 0; cluster < values.size(); ++cluster)
    values[cluster] *= std::exp(Random(~draw, cluster).normal() / static_cast<double>(chosen));
  return ranked(values);
}

/// Each unit's gradient in β at its cluster's centre.
Matrix unit_gradients(const Quadratic& units, const Labelling& state) {
  Matrix gradients(units.nodes(), units.shape.p);
  with_form(units.shape, [&](const auto& form) {
    for (Local unit = 0; unit < units.nodes(); ++unit)
      node_gradient(form, units, unit, state.centres[state.labels[unit]], state.shared, gradients[unit]);
  });
  return gradients;
}

/// Per unit, 0 or 1: its side of its cluster's leading direction v, by power steps v ← H⁻¹ Σ g g'v. They do
/// not depend on the coordinates of β.
std::vector<Local> find_sides(const Reassigner& fitter, const Quadratic& units, const Labelling& state,
                              std::uint64_t draw) {
  const std::size_t p = units.shape.p;
  const Quadratic clusters = fitter.sum_units(units, state.labels, state.count());
  const Matrix gradients = unit_gradients(units, state);
  std::vector<double> along(units.nodes());
  for (Local unit = 0; unit < along.size(); ++unit) along[unit] = fitter.stream(draw, unit).normal();
  for (int step = 0; step < kPowerSteps; ++step) {
    Matrix sums(state.count(), p);
    for (Local unit = 0; unit < along.size(); ++unit)
      add_scaled(sums[state.labels[unit]], along[unit], gradients[unit], p);
    fitter.comm().sum(sums.values());
    Matrix directions(state.count(), p);
    with_form(units.shape, [&](auto form) {
      for (Local cluster = 0; cluster < state.count(); ++cluster) {
        form.factor(clusters.curvature(cluster), fitter.least_curvature());
        form.solve(sums[cluster], directions[cluster]);
      }
    });
    for (Local unit = 0; unit < along.size(); ++unit)
      along[unit] = dot(gradients[unit], directions[state.labels[unit]], p);
  }
  std::vector<Local> sides(along.size());
  std::ranges::transform(along, sides.begin(), [](double value) { return value > 0 ? 1 : 0; });
  return sides;
}

void append_centres(Labelling& state, const std::vector<double>& rows) {
  const std::size_t p = state.centres.columns();
  std::vector<double> values = state.centres.values();
  values.insert(values.end(), rows.begin(), rows.end());
  const std::size_t count = values.size() / p;
  state.centres = Matrix(count, p, std::move(values));
}

}  // namespace

void split_clusters(Reassigner& fitter, Labelling& state, std::size_t count, std::uint64_t draw) {
  const std::size_t before = state.count();
  const Quadratic& units = fitter.expand_units(state);
  std::vector<Local> halves = find_sides(fitter, units, state, draw);
  for (Local unit = 0; unit < halves.size(); ++unit) halves[unit] += 2 * state.labels[unit];
  const Quadratic sums = fitter.sum_units(units, halves, 2 * before);

  // What a split saves is about the halves' Newton decrements. One that leaves too few units comes last.
  const std::vector<double> sizes = fitter.sizes(state);
  std::vector<double> changes(before);
  with_form(units.shape, [&](auto form) {
    auto gradient = scratch_row(form.p);
    auto move = scratch_row(form.p);
    for (Local half = 0; half < 2 * before; ++half) {
      if (sizes[half / 2] < 2 * fitter.problem().least_size()) continue;
      node_gradient(form, sums, half, state.centres[half / 2], state.shared, gradient.data());
      form.factor(sums.curvature(half), fitter.least_curvature());
      form.solve(gradient.data(), move.data());
      changes[half / 2] -= dot(gradient.data(), move.data(), form.p);
    }
  });
  const double tie = fitter.resolution(state.objective);
  std::ranges::replace_if(
      changes, [&](double change) { return change > -tie; }, 0);
  std::vector<Local> chosen = roughly_ranked(std::move(changes), count, draw);
  chosen.resize(count);

  std::vector<Local> label_of_half(2 * before);
  for (Local half = 0; half < 2 * before; ++half) label_of_half[half] = half / 2;
  for (Local k = 0; k < count; ++k) label_of_half[2 * chosen[k] + 1] = static_cast<Local>(before + k);
  state.labels = take_rows(label_of_half, halves);
  append_centres(state, take_rows(state.centres.values(), chosen, units.shape.p));
  fitter.step(state);
}

void seed_clusters(Reassigner& fitter, Labelling& state, std::size_t count, std::uint64_t draw) {
  // Each unit has an exponential clock that runs as fast as its excess, and the first to ring wins.
  const Model& model = fitter.model();
  std::vector<double> speeds(model.units());
  std::vector<double> fastest(state.count(), kNone);
  for (Local unit = 0; unit < speeds.size(); ++unit) {
    speeds[unit] = std::max(fitter.excess(state, unit), fitter.resolution(state.objective)) /
                   -std::log(fitter.stream(draw, unit).uniform());
    fastest[state.labels[unit]] = std::max(fastest[state.labels[unit]], speeds[unit]);
  }
  fitter.comm().max(fastest);

  // The new centre is the unit's own fit, drawn toward its cluster's by the weight of a mean member.
  const Quadratic& units = fitter.expand_units(state);
  const Quadratic clusters = fitter.sum_units(units, state.labels, state.count());
  const std::vector<double> sizes = fitter.sizes(state);
  const std::size_t p = units.shape.p;
  std::vector<double> seeds(state.count() * p, kNone);
  const std::vector<double> still(units.shape.q);
  with_form(units.shape, [&](auto form) {
    auto gradient = scratch_row(form.p);
    auto move = scratch_row(form.p);
    for (Local unit = 0; unit < speeds.size(); ++unit) {
      const Local cluster = state.labels[unit];
      if (speeds[unit] < fastest[cluster]) continue;
      const double* centre = state.centres[cluster];
      std::vector<double> curvature(units.curvature(unit), units.coupling(unit));
      add_scaled(curvature.data(), 1 / sizes[cluster], clusters.curvature(cluster), curvature.size());
      node_gradient(form, units, unit, centre, state.shared, gradient.data());
      for (double& slope : gradient) slope = -slope;
      form.factor(curvature.data(), fitter.least_curvature());
      form.solve(gradient.data(), move.data());
      const double share =
          safe_share(model.reach(unit, centre, state.shared.data(), move.data(), still.data()));
      for (std::size_t k = 0; k < p; ++k)
        seeds[cluster * p + k] = std::max(seeds[cluster * p + k], centre[k] + share * move[k]);
    }
  });
  fitter.comm().max(seeds);
  const std::vector<Local> order = ranked(fastest);
  append_centres(state, take_rows(seeds, std::span(order).last(count), p));
}

void dissolve_clusters(const Reassigner& fitter, Labelling& state, std::size_t count, std::uint64_t draw) {
  const std::size_t before = state.count();
  std::vector<double> losses(before);
  std::vector<Local> runners_up(state.labels.size());
  fitter.for_costs(state, [&](const Reassigner::Costs& costs) {
    const std::size_t next = costs.runner_up();
    runners_up[costs.unit] = costs.clusters[next];
    losses[state.labels[costs.unit]] += costs.values[next] - costs.values[costs.own];
  });
  fitter.comm().sum(losses);
  for (double& loss : losses) loss = std::max(loss, fitter.resolution(state.objective));

  // Two close clusters are each cheap to lose, but not both: a cluster's nearest stays, if others can go.
  const std::vector<Local> order = roughly_ranked(std::move(losses), count, draw);
  const std::size_t width = count + 1;
  const std::vector<Local> near = fitter.nearest(state.centres, width);
  std::vector<bool> goes(before);
  std::vector<bool> is_spared(before);
  std::size_t gone = 0;
  for (const bool may_spare : {true, false}) {
    for (const Local cluster : order) {
      if (gone == count || goes[cluster] || (may_spare && is_spared[cluster])) continue;
      goes[cluster] = true;
      ++gone;
      is_spared[near[cluster * width + 1]] = true;
    }
  }

  std::vector<Local> kept;
  std::vector<Local> numbers(before);
  for (Local cluster = 0; cluster < before; ++cluster) {
    if (goes[cluster]) continue;
    numbers[cluster] = static_cast<Local>(kept.size());
    kept.push_back(cluster);
  }
  for (Local cluster = 0; cluster < before; ++cluster) {
    if (!goes[cluster]) continue;
    const std::span<const Local> others(&near[cluster * width], width);
    numbers[cluster] = numbers[*std::ranges::find_if(others, [&](Local other) { return !goes[other]; })];
  }
  for (Local unit = 0; unit < state.labels.size(); ++unit) {
    const Local own = state.labels[unit];
    state.labels[unit] = numbers[goes[own] ? runners_up[unit] : own];
  }
  state.centres = rows_of(state.centres, kept);
}

}  // namespace pairfuse
