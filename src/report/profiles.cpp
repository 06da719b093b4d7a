#include "report/profiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "report/markup.hpp"

namespace pairfuse::report {
namespace {

std::vector<double> standard_deviations(const Matrix& rows) {
  const auto count = static_cast<double>(rows.rows());
  std::vector<double> means(rows.columns());
  for (std::size_t row = 0; row < rows.rows(); ++row)
    add_scaled(means.data(), 1 / count, rows[row], means.size());
  std::vector<double> deviations(means.size());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t k = 0; k < means.size(); ++k) deviations[k] += std::pow(rows[row][k] - means[k], 2);
  }
  for (std::size_t k = 0; k < means.size(); ++k) {
    const double deviation = std::sqrt(deviations[k] / count);
    deviations[k] = deviation > 1e-12 * std::abs(means[k]) ? deviation : 0;
  }
  return deviations;
}

Matrix shares_of(const Matrix& log_odds) {
  const std::size_t p = log_odds.columns();
  Matrix shares(log_odds.rows(), p + 1);
  for (std::size_t row = 0; row < shares.rows(); ++row) {
    const std::span<double> share(shares[row], p + 1);
    copy_row(share.data(), log_odds[row], p);
    const double most = std::ranges::max(share);
    double total = 0;
    for (double& entry : share) total += entry = std::exp(entry - most);
    for (double& entry : share) entry /= total;
  }
  return shares;
}

}  // namespace

Profiles::Profiles(const Result& result, const Clusters& clusters)
    : are_shares_(!result.reference.empty()),
      names_(result.terms),
      values_(are_shares_ ? shares_of(clusters.estimates) : clusters.estimates),
      errors_(clusters.errors),
      spreads_(standard_deviations(result.sample.estimates)),
      averages_(values_.columns()),
      ranking_(values_.columns()) {
  if (are_shares_) names_.push_back(result.reference);
  std::vector<double> separation(names_.size());
  for (std::size_t feature = 0; feature < names_.size(); ++feature) {
    double units = 0;
    for (std::size_t cluster = 0; cluster < clusters.shown(); ++cluster) {
      if (!has_value(cluster, feature)) continue;
      units += static_cast<double>(clusters.sizes[cluster]);
      averages_[feature] += static_cast<double>(clusters.sizes[cluster]) * values_[cluster][feature];
    }
    averages_[feature] /= units;
    for (std::size_t cluster = 0; clusters.count > 1 && cluster < clusters.shown(); ++cluster)
      separation[feature] += static_cast<double>(clusters.sizes[cluster]) * salience(cluster, feature);
    // With nothing to separate, the commonest categories come first.
    if (clusters.count == 1 && are_shares_) separation[feature] = averages_[feature];
  }
  std::iota(ranking_.begin(), ranking_.end(), 0);
  // Rounded, so that the order does not hang on the last digits.
  std::ranges::stable_sort(ranking_, {},
                           [&](std::size_t feature) { return -static_cast<float>(separation[feature]); });
}

std::vector<std::size_t> Profiles::leading_terms(std::size_t most) const {
  std::vector<std::size_t> terms = ranking_;
  std::erase(terms, spreads_.size());
  terms.resize(std::min(terms.size(), most));
  if (!are_shares_) std::ranges::sort(terms);
  return terms;
}

std::string Profiles::text(double value, std::size_t feature) const {
  return are_shares_ ? percent(value) : rounded(value, spreads_[feature] / 2);
}

std::string Profiles::value(std::size_t cluster, std::size_t feature) const {
  return has_value(cluster, feature) ? text(values_[cluster][feature], feature) : "open";
}

double Profiles::contrast(std::size_t cluster, std::size_t feature) const {
  constexpr double kFurthest = 4;
  if (!has_value(cluster, feature)) return 0;
  const double value = values_[cluster][feature];
  if (are_shares_ ? averages_[feature] < 1e-7 : spreads_[feature] == 0) return 0;
  return std::clamp(
      are_shares_ ? std::log2(value / averages_[feature]) : (value - averages_[feature]) / spreads_[feature],
      -kFurthest, kFurthest);
}

double Profiles::salience(std::size_t cluster, std::size_t feature) const {
  return std::pow(are_shares_ ? std::sqrt(values_[cluster][feature]) - std::sqrt(averages_[feature])
                              : contrast(cluster, feature),
                  2);
}

bool Profiles::is_open(std::size_t cluster, std::size_t term) const {
  constexpr double kHopeless = 100;
  return errors_[cluster][term] > kHopeless * (spreads_[term] > 0 ? spreads_[term] : 1);
}

}  // namespace pairfuse::report
