#include "select/regions/criterion.hpp"

#include <cmath>

#include "parallel/stop.hpp"
#include "select/regions/jitter.hpp"

namespace pairfuse {
namespace {

/// The cost of `regions` regions under this noise, from the `cost` that the rules give.
double cost_under(const Noise& noise, const RegionProblem& problem, double regions, double cost) {
  const auto p = static_cast<double>(problem.model.shape().p);
  if (noise.is_dependent()) {
    // One correlation describes dependence only roughly, so each region must show more.
    cost += (regions - 1) * std::log(problem.units());
  } else {
    // Where regions are many, a region is named among the few units near it, and not among all.
    constexpr double kMany = 25;
    cost -= (p + 2) * (regions - 1) * std::log1p((regions - 1) / kMany);
  }
  if (problem.variance > 0) return cost;
  // A variance from what is left is too low if the regions use up many of the values.
  const double values = problem.comm().sum(problem.model.sums().values);
  return cost * values / std::max(values - (regions - 1) * (p + 1), 1.0);
}

}  // namespace

RegionCriterion::RegionCriterion(const RegionProblem& problem, const Point& pooled,
                                 std::vector<double> local_variances)
    : problem_(problem),
      loss_(problem, pooled, std::move(local_variances)),
      predecessors_(problem),
      has_local_variances_(problem.comm().any(!loss_.local_variances().empty())),
      least_variances_(problem.model.shape().p, problem.variance) {
  if (problem.variance > 0) return;
  jitter_ =
      jitter(problem, predecessors_, scores(loss_.at_pooled(std::vector<Local>(problem.model.units()), 1)));
  for (std::size_t node = 0; node < jitter_.rows(); ++node) {
    for (std::size_t k = 0; k < jitter_.columns(); ++k)
      least_variances_[k] += jitter_[node][k] * jitter_[node][k] / problem.units();
  }
  problem.comm().sum(least_variances_);
}

double RegionCriterion::least_variance(const Noise& noise) const {
  double least = 1;
  for (std::size_t k = 0; k < least_variances_.size(); ++k) {
    const ColumnNoise& column = noise.columns[k];
    if (least_variances_[k] > 0)
      least = std::min(least, least_variances_[k] / (column.typical * column.innovation * noise.scale));
  }
  return least;
}

Residuals RegionCriterion::scores(const RegionFit& fit) const {
  const Model& model = problem_.model;
  const std::size_t p = model.shape().p;
  Residuals found{Matrix(model.units(), p), Matrix(model.units(), p)};
  loss_.for_each_score(fit, true, [&](std::size_t node, const double* score, const double* curvature) {
    loss_.form().standardise(curvature, score, found.values[node], found.information[node]);
  });
  // A ridge gives every direction curvature, but no data.
  for (std::size_t node = 0; model.has_ridge() && node < model.units(); ++node) {
    for (auto k = static_cast<std::size_t>(model.rank(node)); k < p; ++k)
      found.values[node][k] = found.information[node][k] = 0;
  }
  return found;
}

void RegionCriterion::scale_to_deviances(const RegionFit& fit, Residuals& residuals) const {
  const Model& model = problem_.model;
  const std::size_t p = model.shape().p;
  const bool is_quadratic = model.is_quadratic();
  const Point at = loss_.on_nodes(fit);
  struct {
    double rest, pearson, values;
  } sums{};
  for (std::size_t node = 0; node < at.beta.rows(); ++node) {
    double* values = residuals.values[node];
    const double deviance = 2 * model.unit_loss(node, at.beta[node], fit.shared.data());
    const double pearson = dot(values, values, p);
    const double held = is_quadratic ? pearson : std::max(deviance - 2 * problem_.own_losses[node], 0.0);
    sums.rest += deviance - (pearson > 0 ? held : 0);
    sums.pearson += pearson;
    for (std::size_t k = 0; pearson > 0 && k < p; ++k) {
      values[k] *= std::sqrt(held / pearson);
      sums.values += residuals.information[node][k] > 0 ? 1 : 0;
    }
  }
  problem_.comm().sum_fields(sums);
  residuals.rest = sums.rest / problem_.variance;
  // The deviance of small counts is no guide to their dispersion, but Pearson's statistic is: it must lie
  // two standard deviations above its mean.
  residuals.is_overdispersed =
      is_quadratic || sums.pearson / problem_.variance > sums.values + 2 * std::sqrt(2 * sums.values);
}

Noise RegionCriterion::noise_of(const RegionFit& fit, const std::vector<double>& weights) const {
  Residuals residuals = scores(fit);
  if (problem_.variance > 0) {
    scale_to_deviances(fit, residuals);
  } else {
    add_scaled(residuals.values[0], 1, jitter_[0], jitter_.values().size());
  }
  return fit_noise({problem_, predecessors_, fit.labels, fit.count(), weights, loss_.local_variances()},
                   std::move(residuals));
}

void RegionCriterion::reweight(RegionFit& fit) {
  constexpr int kMostTurns = 6;
  constexpr double kWorthATurn = 1;
  for (int turn = 0; turn < kMostTurns; ++turn) {
    if (!fit.noise.has_tails() && !fit.noise.has_unit_effect() && (turn > 0 || !has_local_variances_)) return;
    Matrix departures = fit.departures;
    loss_.refit(fit, Weighting::full);
    Noise noise = noise_of(fit, fit.noise.weights);
    const double gain = fit.noise.deviance - noise.deviance;
    if (gain > 0) {
      fit.noise = std::move(noise);
    } else {
      fit.departures = std::move(departures);
    }
    if (!(gain > kWorthATurn)) return;
  }
}

RegionFit RegionCriterion::score(std::vector<Local> labels, std::size_t count, double cost) {
  const Communicator& comm = problem_.comm();
  heed_stop(comm);
  RegionFit fit = loss_.fitted(std::move(labels), count);
  if (problem_.is_plain) {
    fit.noise.columns.assign(fit.departures.columns(),
                             {.constant = problem_.variance, .typical = problem_.variance});
    fit.criterion = 2 * comm.sum(problem_.model.loss(loss_.on_nodes(fit))) / problem_.variance + cost;
    return fit;
  }
  fit.noise = noise_of(fit, {});
  reweight(fit);
  fit.criterion = fit.noise.deviance + cost_under(fit.noise, problem_, static_cast<double>(count), cost);
  return fit;
}

}  // namespace pairfuse
