#include "select/inference/dispersion.hpp"

#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "model/exponential.hpp"
#include "model/regression.hpp"
#include "select/inference/interval.hpp"

namespace pairfuse {
namespace {

/// A term's sandwich says something about the dispersion if it rests on about two units or more.
constexpr double kLeastPooledUnits = 1.5;

/// Over the rows of a unit's counts.
double pearson_of_counts(const Rows& rows, std::size_t unit, const double* beta,
                         std::vector<double>& shares) {
  shares.assign(beta, beta + rows.y.columns() - 1);
  shares.push_back(0);
  log_sum_exp(shares);
  double sum = 0;
  for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
    const double total = std::reduce(rows.y[row], rows.y[row + 1]);
    for (std::size_t k = 0; total > 0 && k < shares.size(); ++k) {
      const double residual = rows.y[row][k] - total * shares[k];
      sum += value_or(rows.weights, row, 1) * residual * residual / (total * (shares[k] + kLeastCurvature));
    }
  }
  return sum;
}

bool has_values(const Model& model) { return model.regression() == nullptr && model.is_quadratic(); }

/// For a regression without Pearson residuals: the rows' squared scores over their curvature, both in sum.
double ratio_of_sums(const Refit& refit) {
  const std::unique_ptr<Model> exact = refit.model.with_exact_curvature();
  const Regression& regression = *(exact ? *exact : refit.model).regression();
  std::array<double, 2> sums{};
  for (std::size_t member = 0; member < refit.member_count(); ++member) {
    const auto own = regression.score_squares(refit.members.node(member), refit.beta(member),
                                              refit.estimate.shared.data());
    add_scaled(sums.data(), refit.members.weight(member), own.data(), sums.size());
  }
  refit.comm.sum(sums);
  return sums[0] / sums[1];
}

Dispersion pearson_dispersion(const Refit& refit, double parameters) {
  const Model& model = refit.model;
  const Regression* regression = model.regression();
  const double* shared = refit.estimate.shared.data();
  const std::size_t per_value = regression != nullptr || has_values(model) ? 1 : refit.shape().p;
  const double values = refit.comm.sum(model.sums().values) * static_cast<double>(per_value);
  const double freedom = values - parameters;
  if (freedom < 1) return {};
  if (!model.traits().has_pearson_residuals) return {ratio_of_sums(refit) * values / freedom, freedom};
  double sum = has_values(model) ? 2 * model.sums().loss_constant : 0;
  std::vector<double> shares;
  for (std::size_t member = 0; member < refit.member_count(); ++member) {
    const std::size_t node = refit.members.node(member);
    double squares = 0;
    if (regression != nullptr) {
      const std::span<const double> residuals =
          regression->pearson_residuals(node, refit.beta(member), shared);
      squares = dot(residuals.data(), residuals.data(), residuals.size());
    } else {
      squares = has_values(model) ? 2 * model.unit_loss(node, refit.beta(member), shared)
                                  : pearson_of_counts(refit.rows, node, refit.beta(member), shares);
    }
    sum += refit.members.weight(member) * squares;
  }
  return {refit.comm.sum(sum) / freedom, freedom};
}

/// A cluster has no more free coefficients than its units' rows determine.
double count_parameters(const Refit& refit) {
  const auto [p, q, form] = refit.shape();
  std::vector<double> ranks(refit.clusters().parts);
  for (std::size_t member = 0; member < refit.member_count(); ++member) {
    ranks[refit.clusters().part_of[member]] +=
        refit.members.weight(member) * refit.model.rank(refit.members.node(member));
  }
  refit.clusters().groups.sum(ranks);
  for (double& rank : ranks) rank = std::min(rank, static_cast<double>(p));
  const double own = dot(ranks.data(), part_shares(refit.clusters()).data(), ranks.size());
  return std::round(refit.comm.sum(own)) + static_cast<double>(q);
}

/// The one that gives the wider interval. An unknown one gives none.
Dispersion wider(const Dispersion& a, const Dispersion& b) {
  const auto width = [](const Dispersion& dispersion) {
    return student_quantile(kIntervalTails, dispersion.freedom) * std::sqrt(dispersion.value);
  };
  return std::isnan(a.value) || width(b) > width(a) ? b : a;
}

std::vector<Dispersion> unit_dispersions(const Refit& refit, const Information& information,
                                         const Sandwich& sandwich, const std::vector<std::uint8_t>& flags,
                                         double of_rows) {
  const std::size_t p = refit.shape().p;
  const std::vector<double> part_share = part_shares(refit.clusters());
  Matrix sums(p, 2);  // Σ freedom · ratio, and Σ freedom.
  for (std::size_t k = 0; k < refit.first_shared(); ++k) {
    const VarianceShares& shares = sandwich.shares[k];
    const double units = shares.total * shares.total / shares.squares;
    const double ratio = sandwich.corrected.own[k] / information.own_variance(k);
    const bool is_forced = refit.model.regression() != nullptr && has_collapsed(ratio, of_rows);
    if (flags[k] != 0 || !(units >= kLeastPooledUnits) || is_forced) continue;
    sums[k % p][0] += part_share[k / p] * (units - 1) * ratio;
    sums[k % p][1] += part_share[k / p] * (units - 1);
  }
  refit.comm.sum(sums.values());
  std::vector<Dispersion> pooled(p);
  for (std::size_t term = 0; term < p; ++term) {
    if (sums[term][1] > 0) pooled[term] = {sums[term][0] / sums[term][1], std::max(sums[term][1], 1.0)};
  }
  return pooled;
}

}  // namespace

Dispersions row_dispersions(const Refit& refit, double parameters) {
  const Dispersion pearson = pearson_dispersion(refit, parameters);
  // A loss on residuals has a scale of its own.
  if (refit.model.is_quadratic() || refit.model.steepness() == 0) return {pearson.value, pearson};
  const Dispersion least{refit.mean_weight()};
  return {std::fmax(pearson.value, least.value), wider(least, pearson)};
}

std::vector<Dispersions> find_dispersions(const Refit& refit, const Information& information,
                                          const Sandwich& sandwich, const std::vector<std::uint8_t>& flags) {
  const auto [p, q, form] = refit.shape();
  const Dispersions of_rows = row_dispersions(refit, count_parameters(refit));
  const std::vector<Dispersion> of_units =
      unit_dispersions(refit, information, sandwich, flags, of_rows.of_error);
  // It stands in for a term that has no estimate of its own.
  Dispersion greatest;
  for (const Dispersion& dispersion : of_units) {
    if (std::isnan(greatest.value) || dispersion.value > greatest.value) greatest = dispersion;
  }
  std::vector<Dispersions> dispersions(p + q, of_rows);
  for (std::size_t term = 0; term < p + q; ++term) {
    const bool has_own = term < p && !std::isnan(of_units[term].value);
    if (!has_values(refit.model)) {
      dispersions[term].of_interval = wider(of_rows.of_interval, has_own ? of_units[term] : greatest);
    } else if (has_own) {
      // Each column of values may have its own unit of measurement.
      dispersions[term] = {of_units[term].value, of_units[term]};
    }
  }
  return dispersions;
}

}  // namespace pairfuse
