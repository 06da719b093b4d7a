#include "select/criteria/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/exponential.hpp"
#include "select/cluster_table.hpp"
#include "solver/newton.hpp"

namespace pairfuse {

Scorer::Scorer(const Communicator& comm, const Model& model, const Point& own,
               std::optional<double> mbic_constant)
    : comm_(comm),
      model_(model),
      sums_(model.sums()),
      units_(static_cast<double>(comm.count(model.units()))),
      mbic_constant_(mbic_constant.value_or(
          std::log(units_ * static_cast<double>(model.shape().p) + static_cast<double>(model.shape().q)))) {
  comm.sum_fields(sums_);
  const double spare = sums_.spare_values - static_cast<double>(model.shape().q);
  // A variance from a handful of spare rows would be too rough to score every unit by.
  if (model.is_quadratic() && spare >= std::max(1.0, units_ / 10)) variance_ = residual_squares(own) / spare;
}

double Scorer::residual_squares(const Point& at) const {
  return 2 * (comm_.sum(model_.loss(at)) + sums_.loss_constant);
}

double Scorer::dispersion(const Point& at, Global free_values) const {
  if (!model_.is_quadratic()) return 1;
  const double left_over =
      sums_.values - static_cast<double>(free_values) - static_cast<double>(model_.shape().q);
  return left_over > 0 ? residual_squares(at) / left_over : std::nan("");
}

Scorer::Criteria Scorer::with_cost(double deviance, double parameters, double sample_size) const {
  const double cost =
      (parameters + static_cast<double>(model_.shape().q)) * std::log(std::max(sample_size, 1.0));
  return {deviance + cost, deviance + mbic_constant_ * cost};
}

Scorer::Criteria Scorer::score(const Grouped& estimate, Global free_values) const {
  if (model_.is_quadratic() && !(variance_ > 0)) return mixture(estimate);
  const double twice_loss = residual_squares(estimate.on_nodes(model_.shape()));
  const double deviance =
      model_.is_quadratic()
          ? twice_loss / variance_ + sums_.values * std::log(2 * std::numbers::pi * variance_)
          : twice_loss + 2 * sums_.likelihood_constant;
  return with_cost(deviance, static_cast<double>(free_values), sums_.observations);
}

Scorer::Criteria Scorer::mixture(const Grouped& estimate) const {
  // A variance from clusters of under three units is mostly chance, and the cost grows as units × clusters.
  constexpr double kMostClusters = 100;
  const auto count = static_cast<double>(estimate.clusters.count);
  if (count > std::clamp(units_ / 3, 1.0, kMostClusters)) return {};
  const Shape& shape = model_.shape();
  Point refit = estimate.on_nodes(shape);
  minimise(comm_, model_, &estimate.clusters, refit);
  const ClusterTable table(comm_, Grouped(estimate.clusters, refit, shape), estimate.clusters.count);
  const double variance = std::max(residual_squares(refit) / sums_.values, 1e-290);

  std::vector<double> log_shares;
  for (const double size : table.sizes) log_shares.push_back(std::log(size / units_));
  std::vector<double> terms(log_shares.size());
  double log_likelihood = 0;
  for (std::size_t unit = 0; unit < model_.units(); ++unit) {
    for (std::size_t k = 0; k < terms.size(); ++k)
      terms[k] = log_shares[k] - model_.unit_loss(unit, table.centres[k], refit.shared.data()) / variance;
    log_likelihood += log_sum_exp(terms);
  }
  const double deviance = 2 * sums_.loss_constant / variance - 2 * comm_.sum(log_likelihood) +
                          sums_.values * std::log(2 * std::numbers::pi * variance);
  return with_cost(deviance, count * static_cast<double>(shape.p + 1) - 1, units_);
}

}  // namespace pairfuse
