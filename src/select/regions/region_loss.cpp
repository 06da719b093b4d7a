#include "select/regions/region_loss.hpp"

#include <cmath>

#include "base/rows.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

double precision(const Noise& noise, std::size_t k, double information) {
  const ColumnNoise& column = noise.columns[k];
  return 1 / (column.variance(information) * column.innovation * noise.scale);
}

/// Sets `record` to that of a unit whose standardised score k has the precision `precisions[k]`, after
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

RegionLoss::RegionLoss(const RegionProblem& problem, const Point& pooled, std::vector<double> local_variances)
    : problem_(problem),
      model_(problem.model),
      form_(model_.shape()),
      pooled_shared_(pooled.shared),
      local_variances_(std::move(local_variances)) {
  const std::size_t p = form_.shape().p;
  pooled_ =
      problem.comm().gather_all(std::vector(pooled.beta[0], pooled.beta[0] + (model_.units() > 0 ? p : 0)));
  pooled_.resize(p);
  model_.expand(pooled, expansion_);
}

RegionFit RegionLoss::at_pooled(std::vector<Local> labels, std::size_t count) const {
  return {std::move(labels), Matrix(count, pooled_.size()), pooled_shared_, {}};
}

Point RegionLoss::on_nodes(const RegionFit& fit) const {
  Point point(model_.units(), model_.shape());
  point.shared = fit.shared;
  for (std::size_t node = 0; node < model_.units(); ++node) {
    for (std::size_t k = 0; k < pooled_.size(); ++k)
      point.beta[node][k] = pooled_[k] + fit.departures[fit.labels[node]][k];
  }
  return point;
}

void RegionLoss::expand_at(const RegionFit& fit) {
  if (!model_.is_quadratic()) model_.expand(on_nodes(fit), expansion_);
}

template <class Visit>
void RegionLoss::for_each_record(const RegionFit& fit, Weighting weighting, Visit visit) const {
  const Noise& noise = fit.noise;
  const std::size_t p = pooled_.size();
  const Curvature curvature = model_.shape().curvature;
  std::vector<double> record(form_.size_at());
  std::vector<double> scores(p);
  std::vector<double> precisions(p);
  // Most units have the information of the one before.
  double last_information = -1;
  double relative_precision = 0;
  for_each_score(fit, false, [&](std::size_t node, const double* score, const double* h) {
    copy_row(record.data(), score, p);
    copy_row(record.data() + p, h, record.size() - p);
    if (weighting == Weighting::none) return visit(node, record.data(), 1.0);
    double weight = (weighting == Weighting::full ? value_or(noise.weights, node, 1) : 1) /
                    value_or(local_variances_, node, 1);
    if (curvature == Curvature::isotropic) {
      // `whiten` does the rest.
      if (std::exchange(last_information, *h) != *h) {
        relative_precision = 0;
        for (const ColumnNoise& column : noise.columns)
          relative_precision += column.typical / column.variance(*h) / static_cast<double>(p);
      }
      return visit(node, record.data(), weight * relative_precision);
    }
    form_.standardise(h, score, scores.data(), precisions.data());
    for (std::size_t k = 0; k < p; ++k) precisions[k] = precision(noise, k, precisions[k]);
    if (curvature == Curvature::dense) {
      weigh_directions(form_, scores.data(), precisions.data(), record.data());
    } else {
      weight *= std::reduce(precisions.begin(), precisions.end()) / static_cast<double>(p);
    }
    visit(node, record.data(), weight);
  });
}

Matrix RegionLoss::region_records(const RegionFit& fit, Weighting weighting) const {
  Matrix sums(fit.count(), form_.size_at());
  with_size(sums.columns(), [&](auto width) {
    for_each_record(fit, weighting, [&](std::size_t node, const double* record, double weight) {
      add_scaled(sums[fit.labels[node]], weight, record, width);
    });
  });
  problem_.comm().sum(sums.values());
  return sums;
}

double RegionLoss::newton_step(RegionFit& fit, Matrix records) {
  // A prior on the link's scale, with a standard deviation of about 5, keeps a region without events finite.
  constexpr double kPriorPrecision = 0.04;
  const std::size_t p = pooled_.size();
  Matrix steps = form_.minimisers(records, kPriorPrecision);
  add_scaled(steps[0], -1, fit.departures[0], fit.count() * p);
  const Point at = on_nodes(fit);
  const std::vector<double> no_step(fit.shared.size());
  std::vector<double> reaches(fit.count());
  for (std::size_t node = 0; node < model_.units(); ++node) {
    const Local label = fit.labels[node];
    reaches[label] = std::max(
        reaches[label], model_.reach(node, at.beta[node], at.shared.data(), steps[label], no_step.data()));
  }
  problem_.comm().max(reaches);
  double decrement = 0;
  for (std::size_t region = 0; region < fit.count(); ++region) {
    add_scaled(fit.departures[region], safe_share(reaches[region]), steps[region], p);
    std::fill_n(records[region], p, 0);
    decrement += form_.deviance(records[region], steps[region]);
  }
  expand_at(fit);
  return decrement;
}

void RegionLoss::refit(RegionFit& fit, Weighting weighting) {
  if (model_.is_quadratic()) {
    fit.departures = form_.minimisers(region_records(fit, weighting));
    return;
  }
  // Changes of the deviance below this decide nothing.
  constexpr double kNegligible = 0.05;
  constexpr int kMostSteps = 50;
  for (int step = 0; step < kMostSteps; ++step) {
    if (!(newton_step(fit, region_records(fit, weighting)) > kNegligible)) return;
  }
}

RegionFit RegionLoss::fitted(std::vector<Local> labels, std::size_t count) {
  RegionFit fit = at_pooled(std::move(labels), count);
  if (!fit.shared.empty()) {
    const Partition regions =
        partition_by_label(problem_.comm(), problem_.graph.nodes(), {fit.labels.begin(), fit.labels.end()});
    Point at = on_nodes(fit);
    minimise(problem_.comm(), model_, &regions, at);
    fit.shared = at.shared;
  }
  expand_at(fit);
  refit(fit, Weighting::none);
  return fit;
}

UnitRecords RegionLoss::records(const RegionFit& fit, Weighting weighting) {
  const std::size_t p = pooled_.size();
  const Curvature curvature = model_.shape().curvature;
  // Records of the rank-one form add up only if they are expanded at one point.
  if (curvature == Curvature::dense) {
    expand_at(fit);
  } else if (!model_.is_quadratic()) {
    expand_at({fit.labels, Matrix(fit.count(), p), fit.shared, {}});
  }
  UnitRecords found{Matrix(model_.units(), form_.width())};
  for_each_record(fit, weighting, [&](std::size_t node, const double* from, double weight) {
    double* record = found.records[node];
    add_scaled(record, weight, from, form_.size_at());
    record[form_.size_at()] = 1;
    record[form_.total_at()] = value_or(problem_.totals, node, 0);
    if (weighting != Weighting::full || !fit.noise.has_trend()) return;
    const double time = static_cast<double>(problem_.places[node]) - problem_.units() / 2;
    add_scaled(record, -time * record[p], fit.noise.trend.data(), p);
  });
  if (weighting != Weighting::none && curvature == Curvature::isotropic) whiten(fit.noise, found.records);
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

}  // namespace pairfuse
