#include "select/criteria/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "model/exponential.hpp"
#include "select/cluster_table.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// With no spare rows, the fitted variance goes to 0 with the clusters' size, and the criteria to −∞.
constexpr double kLeastMeanSize = 3;
/// A mixture's score costs units × clusters, and is only a guide along the path.
constexpr double kMostMixedClusters = 100;
/// So many units' losses under each cluster stay in the cache.
constexpr Local kBatch = 128;
/// Residuals below this share of the response are rounding.
constexpr double kRounding = 1e-13;
/// For a response that is all zero, so that its logarithm is finite.
constexpr double kLeastVariance = 1e-290;
/// A variance from fewer spare rows per unit would be too rough to score every unit by.
constexpr double kLeastSpareRows = 0.1;

}  // namespace

Scorer::Scorer(const Communicator& comm, const Model& model, const Point& own,
               std::optional<double> mbic_constant)
    : comm_(comm),
      model_(model),
      sums_(model.sums()),
      units_(static_cast<double>(comm.count(model.units()))),
      mbic_constant_(mbic_constant.value_or(
          std::log(units_ * static_cast<double>(model.shape().p) + static_cast<double>(model.shape().q)))) {
  comm.sum_fields(sums_);
  if (!model.is_quadratic()) {
    variance_ = sums_.mean_weight();
    return;
  }
  const double spare = sums_.spare_values - static_cast<double>(model.shape().q);
  if (spare >= std::max(1.0, kLeastSpareRows * units_)) variance_ = residual_squares(own) / spare;
  is_hard_ = variance_ > 0 || sums_.observations >= 2 * units_;
  const double squares = residual_squares(Point(model.units(), model.shape()));
  least_variance_ = std::max(kRounding * kRounding * squares / sums_.values, kLeastVariance);
}

Global Scorer::most_clusters() const {
  if (variance_ > 0) return std::llround(units_);
  const double most = std::max(units_ / kLeastMeanSize, 1.0);
  return static_cast<Global>(is_hard_ ? most : std::min(most, kMostMixedClusters));
}

double Scorer::scale_at(double loss) const {
  if (!model_.is_quadratic()) return variance_;
  return std::max(2 * (loss + sums_.loss_constant) / sums_.values, least_variance_);
}

double Scorer::residual_squares(const Point& at) const {
  return 2 * (comm_.sum(model_.loss(at)) + sums_.loss_constant);
}

Scorer::Criteria Scorer::with_cost(double deviance, double parameters, double sample_size) const {
  const double common = static_cast<double>(model_.shape().q) + (model_.is_quadratic() ? 1 : 0);
  const double cost = (parameters + common) * std::log(std::max(sample_size, 1.0));
  return {deviance + cost, deviance + mbic_constant_ * cost};
}

Scorer::Criteria Scorer::score(const Grouped& estimate, Global free_values) const {
  if (estimate.clusters.count > most_clusters()) return {};
  if (!is_hard_) return mixture(estimate);
  return score_loss(comm_.sum(model_.loss(estimate.on_nodes(model_.shape()))), free_values);
}

Scorer::Criteria Scorer::score_loss(double loss, Global free_values) const {
  const double scale = scale_at(loss);
  const double deviance =
      model_.is_quadratic()
          ? sums_.values * (std::log(2 * std::numbers::pi * scale) + 1) + 2 * sums_.likelihood_constant
          : 2 * (loss + sums_.loss_constant + sums_.likelihood_constant) / scale;
  return with_cost(deviance, static_cast<double>(free_values), sums_.observations);
}

Scorer::Criteria Scorer::mixture(const Grouped& estimate) const {
  const auto count = static_cast<double>(estimate.clusters.count);
  const Shape& shape = model_.shape();
  Point refit = estimate.on_nodes(shape);
  minimise(comm_, model_, &estimate.clusters, refit);
  const ClusterTable table(comm_, Grouped(estimate.clusters, refit, shape), estimate.clusters.count);
  const double variance = scale_at(comm_.sum(model_.loss(refit)));

  std::vector<double> log_shares;
  log_shares.reserve(table.sizes.size());
  for (const double size : table.sizes) log_shares.push_back(std::log(size / units_));
  double log_likelihood = 0;
  std::vector<Local> listed;
  for (Local first = 0; first < model_.units(); first += kBatch) {
    listed.resize(std::min<std::size_t>(kBatch, model_.units() - first));
    std::iota(listed.begin(), listed.end(), first);
    Matrix terms = model_.loss_table(listed, table.centres, refit.shared);
    for (std::size_t row = 0; row < terms.rows(); ++row) {
      for (std::size_t k = 0; k < terms.columns(); ++k)
        terms[row][k] = log_shares[k] - terms[row][k] * (1 / variance);
    }
    log_likelihood += log_sum_exp_of_rows(terms.values(), terms.columns());
  }
  const double deviance = 2 * sums_.loss_constant / variance - 2 * comm_.sum(log_likelihood) +
                          sums_.values * std::log(2 * std::numbers::pi * variance) +
                          2 * sums_.likelihood_constant;
  return with_cost(deviance, count * static_cast<double>(shape.p + 1) - 1, units_);
}

}  // namespace pairfuse
