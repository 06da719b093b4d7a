#include "select/regions/criterion.hpp"

#include <cmath>

#include "base/rows.hpp"
#include "model/forms.hpp"
#include "parallel/stop.hpp"
#include "select/regions/dither.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// Changes of the deviance below this decide nothing.
constexpr double kNegligible = 0.05;

/// The cost of `regions` regions under this noise, from the `cost` that the rules give.
double cost_under(const Noise& noise, const RegionProblem& problem, double regions, double cost) {
  const auto p = static_cast<double>(problem.model.shape().p);
  if (noise.mean(&ColumnNoise::correlation) > 0) {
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

double precision(const Noise& noise, std::size_t k, double information) {
  const ColumnNoise& column = noise.columns[k];
  return 1 / (column.variance(information) * column.innovation * noise.scale);
}

/// Sets `record` to that of a unit whose standardised score k has the precision `pivots[k]`, after
/// `form.standardise`.
void weigh_directions(const RecordForm& form, const double* scores, const double* precisions,
                      double* record) {
  const std::size_t p = form.shape().p;
  std::fill_n(record, form.size_at(), 0);
  for (std::size_t k = 0; k < p; ++k) {
    const double* column = form.factor(k);
    for (std::size_t a = k; column[k] > 0 && a < p; ++a) {
      record[a] += precisions[k] * scores[k] * column[a];
      add_scaled(record + p + a * p + k, precisions[k] * column[a], column + k, p - k);
    }
  }
}

/// Takes the values of means to columns that are uncorrelated and equally noisy.
void whiten(const Noise& noise, Matrix& records) {
  const std::size_t p = noise.columns.size();
  std::vector<double> scales(p);
  for (std::size_t k = 0; k < p; ++k)
    scales[k] = 1 / std::sqrt(noise.columns[k].typical * noise.columns[k].innovation * noise.scale);
  std::vector<double> scaled(p);
  for (std::size_t node = 0; node < records.rows(); ++node) {
    for (std::size_t k = 0; k < p; ++k) scaled[k] = records[node][k] *= scales[k];
    if (noise.whitener.rows() > 0) multiply(noise.whitener[0], p, p, scaled.data(), records[node]);
  }
}

}  // namespace

template <class Visit>
void RegionCriterion::for_each_score(const RegionFit& fit, const Matrix* departures, Visit visit) const {
  with_form(model_.shape(), [&](auto form) {
    auto beta = scratch_row(form.p);
    auto score = scratch_row(form.p);
    for (std::size_t node = 0; node < model_.units(); ++node) {
      copy_row(beta.data(), pooled_.data(), form.p);
      if (departures != nullptr) add_scaled(beta.data(), 1, (*departures)[fit.labels[node]], form.p);
      node_gradient(form, expansion_, node, beta.data(), fit.shared, score.data());
      for (std::size_t k = 0; k < form.p; ++k) score[k] = -score[k];
      visit(node, score.data(), beta.data());
    }
  });
}

template <class Visit>
void RegionCriterion::for_each_record(const RegionFit& fit, const Noise* noise, bool robust,
                                      Visit visit) const {
  const auto [p, q, curvature] = model_.shape();
  std::vector<double> record(form_.size_at());
  std::vector<double> scores(p);
  std::vector<double> pivots(p);
  const bool is_isotropic = curvature == Curvature::isotropic;
  // Most units have the information of the one before.
  double last_information = -1;
  double isotropic_mean = 0;
  for_each_score(fit, nullptr,
                 [&, p = p, curvature = curvature](std::size_t node, const double* score, auto) {
                   const double* h = expansion_.curvature(node);
                   copy_row(record.data(), score, p);
                   copy_row(record.data() + p, h, is_isotropic ? 1 : record.size() - p);
                   if (noise == nullptr) return visit(node, record.data(), 1.0);
                   double weight =
                       (robust ? value_or(noise->weights, node, 1) : 1) / value_or(local_variances_, node, 1);
                   double mean = 0;
                   if (is_isotropic) {
                     // `whiten` does the rest.
                     if (std::exchange(last_information, *h) != *h) {
                       isotropic_mean = 0;
                       for (const ColumnNoise& column : noise->columns)
                         isotropic_mean += column.typical / column.variance(*h);
                     }
                     mean = isotropic_mean;
                   } else {
                     form_.standardise(h, score, scores.data(), pivots.data());
                     for (std::size_t k = 0; k < p; ++k) mean += pivots[k] = precision(*noise, k, pivots[k]);
                   }
                   if (curvature == Curvature::dense) {
                     weigh_directions(form_, scores.data(), pivots.data(), record.data());
                   } else {
                     weight *= mean / static_cast<double>(p);
                   }
                   visit(node, record.data(), weight);
                 });
}

RegionCriterion::RegionCriterion(const RegionProblem& problem, const Point& pooled,
                                 std::vector<double> local_variances)
    : problem_(problem),
      model_(problem.model),
      form_(model_.shape()),
      predecessors_(problem),
      pooled_shared_(pooled.shared),
      local_variances_(std::move(local_variances)),
      has_local_variances_(problem.comm().any(!local_variances_.empty())) {
  const std::size_t p = form_.shape().p;
  pooled_ =
      problem.comm().gather_all(std::vector(pooled.beta[0], pooled.beta[0] + (model_.units() > 0 ? p : 0)));
  pooled_.resize(p);
  model_.expand(pooled, expansion_);
  least_variances_.assign(p, problem.variance);
  if (problem.variance > 0) return;
  const RegionFit whole{std::vector<Local>(model_.units()), Matrix(1, p), pooled_shared_, {}};
  std::vector<double> kept = std::exchange(local_variances_, {});
  dither_ = dither(problem, predecessors_, residuals(whole));
  local_variances_ = std::move(kept);
  for (std::size_t at = 0; at < dither_.values().size(); ++at)
    least_variances_[at % p] += dither_.values()[at] * dither_.values()[at] / problem.units();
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

Point RegionCriterion::on_nodes(const RegionFit& fit) const {
  Point point(model_.units(), model_.shape());
  point.shared = fit.shared;
  for (std::size_t node = 0; node < model_.units(); ++node) {
    for (std::size_t k = 0; k < pooled_.size(); ++k)
      point.beta[node][k] = pooled_[k] + fit.departures[fit.labels[node]][k];
  }
  return point;
}

void RegionCriterion::expand_at(const RegionFit& fit) {
  if (!model_.is_quadratic()) model_.expand(on_nodes(fit), expansion_);
}

void RegionCriterion::refit(RegionFit& fit, const Noise* noise) {
  // A prior on the link's scale, with a standard deviation of about 5, keeps a region without events finite.
  constexpr double kPriorPrecision = 0.04;
  constexpr int kMostSteps = 50;
  const Communicator& comm = problem_.comm();
  const std::size_t p = pooled_.size();
  const std::vector<double> no_step(fit.shared.size());
  for (int count = 0; count < kMostSteps; ++count) {
    Matrix sums(fit.count(), form_.size_at());
    for_each_record(fit, noise, true, [&](std::size_t node, const double* record, double weight) {
      add_scaled(sums[fit.labels[node]], weight, record, sums.columns());
    });
    comm.sum(sums.values());
    if (model_.is_quadratic()) {
      fit.departures = form_.minimisers(sums);
      return;
    }
    Matrix steps = form_.minimisers(sums, kPriorPrecision);
    add_scaled(steps[0], -1, fit.departures[0], fit.count() * p);
    const Point at = on_nodes(fit);
    std::vector<double> reaches(fit.count());
    for (std::size_t node = 0; node < model_.units(); ++node) {
      const Local label = fit.labels[node];
      reaches[label] = std::max(
          reaches[label], model_.reach(node, at.beta[node], at.shared.data(), steps[label], no_step.data()));
    }
    comm.max(reaches);
    double decrement = 0;
    for (std::size_t region = 0; region < fit.count(); ++region) {
      add_scaled(fit.departures[region], safe_share(reaches[region]), steps[region], p);
      std::fill_n(sums[region], p, 0);
      decrement += form_.deviance(sums[region], steps[region]);
    }
    expand_at(fit);
    if (!(decrement > kNegligible)) return;
  }
}

Residuals RegionCriterion::residuals(const RegionFit& fit) {
  const std::size_t p = pooled_.size();
  Residuals found{Matrix(model_.units(), p), Matrix(model_.units(), p)};
  struct {
    double rest, pearson, values;
  } sums{};
  const bool is_quadratic = model_.is_quadratic();
  const bool has_ridge = model_.has_ridge();
  for_each_score(fit, &fit.departures, [&](std::size_t node, const double* score, const double* beta) {
    double* values = found.values[node];
    form_.standardise(expansion_.curvature(node), score, values, found.information[node]);
    // A ridge gives every direction curvature, but no data.
    for (auto k = has_ridge ? static_cast<std::size_t>(model_.rank(node)) : p; k < p; ++k)
      values[k] = found.information[node][k] = 0;
    if (dither_.rows() > 0) add_scaled(values, 1, dither_[node], p);
    if (problem_.variance > 0) {
      const double deviance = 2 * model_.unit_loss(node, beta, fit.shared.data());
      const double pearson = dot(values, values, p);
      const double held = is_quadratic ? pearson : std::max(deviance - 2 * problem_.own_losses[node], 0.0);
      sums.rest += deviance - (pearson > 0 ? held : 0);
      sums.pearson += pearson;
      for (std::size_t k = 0; pearson > 0 && k < p; ++k) {
        values[k] *= std::sqrt(held / pearson);
        sums.values += found.information[node][k] > 0 ? 1 : 0;
      }
    }
    for (std::size_t k = 0; !local_variances_.empty() && k < p; ++k)
      values[k] /= std::sqrt(local_variances_[node]);
  });
  if (problem_.variance == 0) return found;
  problem_.comm().sum_fields(sums);
  found.rest = sums.rest / problem_.variance;
  // The deviance of small counts is no guide to their dispersion, but Pearson's statistic is.
  found.is_overdispersed =
      is_quadratic || sums.pearson / problem_.variance > sums.values + 2 * std::sqrt(2 * sums.values);
  return found;
}

RegionFit RegionCriterion::score(std::vector<Local> labels, std::size_t count, double cost) {
  heed_stop(problem_.comm());
  const Communicator& comm = problem_.comm();
  const std::size_t p = pooled_.size();
  RegionFit fit{std::move(labels), Matrix(count, p), pooled_shared_, {}};
  if (!fit.shared.empty()) {
    const Partition regions =
        partition_by_label(comm, problem_.graph.nodes(), {fit.labels.begin(), fit.labels.end()});
    Point at = on_nodes(fit);
    minimise(comm, model_, &regions, at);
    fit.shared = at.shared;
  }
  expand_at(fit);
  refit(fit, nullptr);
  if (problem_.is_plain) {
    fit.noise.columns.assign(p, {.constant = problem_.variance, .typical = problem_.variance});
    fit.criterion = 2 * comm.sum(model_.loss(on_nodes(fit))) / problem_.variance + cost;
    return fit;
  }
  fit.noise = fit_noise(problem_, predecessors_, residuals(fit), {}, fit.labels, count);
  // Where units differ in weight, the coefficients and the noise are fitted in turn.
  constexpr int kMostTurns = 6;
  constexpr double kWorthATurn = 1;
  for (int turn = 0; turn < kMostTurns; ++turn) {
    if (!fit.noise.has_tails() && !fit.noise.has_unit_effect() && (turn > 0 || !has_local_variances_)) break;
    Matrix departures = fit.departures;
    refit(fit, &fit.noise);
    Noise noise = fit_noise(problem_, predecessors_, residuals(fit), fit.noise.weights, fit.labels, count);
    const double gain = fit.noise.deviance - noise.deviance;
    if (gain > 0) {
      fit.noise = std::move(noise);
    } else {
      fit.departures = std::move(departures);
    }
    if (!(gain > kWorthATurn)) break;
  }
  fit.criterion = fit.noise.deviance + cost_under(fit.noise, problem_, static_cast<double>(count), cost);
  return fit;
}

UnitRecords RegionCriterion::records(const RegionFit& fit, const Noise* noise, bool robust) {
  const auto [p, q, curvature] = model_.shape();
  // Records of the rank-one form add up only if they are expanded at one point.
  expand_at(curvature == Curvature::dense ? fit
                                          : RegionFit{fit.labels, Matrix(fit.count(), p), fit.shared, {}});
  UnitRecords found{Matrix(model_.units(), form_.width())};
  for_each_record(fit, noise, robust, [&](std::size_t node, const double* record, double weight) {
    add_scaled(found.records[node], weight, record, form_.size_at());
    found.records[node][form_.size_at()] = 1;
    found.records[node][form_.total_at()] = value_or(problem_.totals, node, 0);
  });
  if (noise != nullptr && curvature == Curvature::isotropic) whiten(*noise, found.records);
  std::vector<double> scores(p);
  std::vector<double> pivots(p);
  for (std::size_t node = 0; node < model_.units(); ++node) {
    // Discrete data make many choices tie, and the rounding of sums over ranks must not decide them.
    constexpr double kTieBreak = 1e-6;
    double* record = found.records[node];
    const double factor = 1 + kTieBreak * (lot_of(0, problem_.places[node]) - 0.5);
    for (std::size_t k = 0; k < p; ++k) record[k] *= factor;
    form_.standardise(record + p, record, scores.data(), pivots.data());
    if (problem_.is_island[node]) continue;
    found.squares += dot(scores.data(), scores.data(), p);
    found.values += static_cast<double>(p - std::ranges::count(pivots, 0));
  }
  found.squares = problem_.comm().sum(found.squares);
  found.values = problem_.comm().sum(found.values);
  return found;
}

UnitRecords RegionCriterion::weighted_records(const RegionFit& fit, bool robust) {
  return records(fit, &fit.noise, robust);
}

UnitRecords RegionCriterion::plain_records(const RegionFit& fit) { return records(fit, nullptr, false); }

}  // namespace pairfuse
