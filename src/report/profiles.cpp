#include "report/profiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "report/markup.hpp"
#include "report/verdict.hpp"

namespace pairfuse::report {
namespace {

/// A rate this far below the overall one is a fit on its way to zero.
constexpr double kVanishing = 1e-5;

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

Profiles::Kind kind_of(const Result& result, const ModelType& model) {
  if (model.outcome == Outcome::values) return Profiles::Kind::values;
  if (model.outcome == Outcome::categories) return Profiles::Kind::shares;
  const bool is_of_counts = model.has_log_link || model.has_trials;
  return result.terms == std::vector<std::string>{"intercept"} && is_of_counts ? Profiles::Kind::rates
                                                                               : Profiles::Kind::coefficients;
}

/// What the shared terms add to η, on average over the sampled rows.
double mean_shared_part(const Result& result) {
  const Matrix& z = result.sample.rows.z;
  double mean = 0;
  for (std::size_t row = 0; row < z.rows(); ++row)
    mean += dot(z[row], result.selected.estimate.shared.data(), z.columns()) / static_cast<double>(z.rows());
  return mean;
}

}  // namespace

Profiles::Profiles(const Result& result, const ModelType& model, const Clusters& clusters)
    : kind_(kind_of(result, model)),
      clusters_(clusters),
      mean_(model.mean),
      names_(result.terms),
      spreads_(standard_deviations(result.sample.estimates)) {
  if (are_shares()) names_.push_back(result.reference);
  if (kind_ == Kind::rates) shared_part_ = mean_shared_part(result);
  values_ = Matrix(clusters.shown(), names_.size());
  for (std::size_t cluster = 0; cluster < clusters.shown(); ++cluster)
    std::ranges::copy(features_of(clusters.coefficients[cluster]), values_[cluster]);
  find_averages(result.sample);
  is_probability_ = kind_ == Kind::rates && model.has_trials;
  if (kind_ == Kind::rates) name_the_rate(result.sample);
  rank_features();
}

void Profiles::find_averages(const Sample& sample) {
  averages_.resize(names_.size());
  const double total =
      are_shares() ? std::reduce(sample.totals.begin(), sample.totals.end()) : sample.exposure;
  for (std::size_t feature = 0; feature < names_.size(); ++feature) {
    if (are_ratios()) {
      averages_[feature] = sample.totals[feature] / total;
      continue;
    }
    double units = 0;
    for (std::size_t cluster = 0; cluster < clusters_.shown(); ++cluster) {
      if (!has_value(cluster, feature)) continue;
      units += static_cast<double>(clusters_.sizes[cluster]);
      averages_[feature] += static_cast<double>(clusters_.sizes[cluster]) * values_[cluster][feature];
    }
    averages_[feature] /= units;
  }
}

void Profiles::name_the_rate(const Sample& sample) {
  is_risk_ = is_probability_ || !sample.rows.offset.empty();
  if (is_probability_ || !is_risk_) {
    names_[0] = is_probability_ ? "probability" : "mean count";
    return;
  }
  per_ = averages_[0] < 1e-3 ? 100000 : averages_[0] < 0.1 ? 1000 : 1;
  names_[0] = per_ > 1 ? "rate per " + grouped(per_) : "rate";
}

void Profiles::rank_features() {
  std::vector<double> separation(names_.size());
  for (std::size_t feature = 0; feature < names_.size(); ++feature) {
    for (std::size_t cluster = 0; clusters_.shown() > 1 && cluster < clusters_.shown(); ++cluster)
      separation[feature] += static_cast<double>(clusters_.sizes[cluster]) * salience(cluster, feature);
    // With nothing to separate, the commonest categories come first.
    if (clusters_.shown() <= 1 && are_shares()) separation[feature] = averages_[feature];
  }
  ranking_.resize(names_.size());
  std::iota(ranking_.begin(), ranking_.end(), 0);
  // Rounded, so that the order does not hang on the last digits.
  std::ranges::stable_sort(ranking_, {},
                           [&](std::size_t feature) { return -static_cast<float>(separation[feature]); });
}

std::vector<double> Profiles::features_of(const double* coefficients) const {
  std::vector<double> features(names_.size());
  copy_row(features.data(), coefficients, spreads_.size());
  if (kind_ == Kind::rates) features[0] = mean_(features[0] + shared_part_);
  if (!are_shares()) return features;
  const double most = std::ranges::max(features);
  double total = 0;
  for (double& share : features) total += share = std::exp(share - most);
  for (double& share : features) share /= total;
  return features;
}

std::vector<std::size_t> Profiles::leading_features(std::size_t most) const {
  std::vector<std::size_t> features = ranking_;
  features.resize(std::min(features.size(), most));
  if (!are_shares()) std::ranges::sort(features);
  return features;
}

std::vector<std::size_t> Profiles::leading_terms(std::size_t most) const {
  std::vector<std::size_t> terms = ranking_;
  std::erase(terms, spreads_.size());
  terms.resize(std::min(terms.size(), most));
  if (!are_shares()) std::ranges::sort(terms);
  return terms;
}

std::string Profiles::title(std::size_t feature) const {
  const bool is_slope = kind_ == Kind::coefficients && names_[feature] != "intercept";
  return (are_shares() ? "share of " : is_slope ? "slope on " : "") + label(names_[feature], 28);
}

std::string Profiles::text(double value, std::size_t feature) const {
  if (are_shares() || is_probability_) return percent(value);
  if (kind_ == Kind::rates)
    return value < kVanishing * averages_[0] ? "0" : rounded(value * static_cast<double>(per_));
  return rounded(value, spreads_[feature] / 2);
}

std::string Profiles::value(std::size_t cluster, std::size_t feature) const {
  return has_value(cluster, feature) ? text(values_[cluster][feature], feature)
                                     : estimate_in_words(clusters_.estimate(cluster, feature));
}

bool Profiles::has_value(std::size_t cluster, std::size_t feature) const {
  return are_shares() || (clusters_.estimate(cluster, feature).inference.flags & hiding_flags()) == 0;
}

double Profiles::contrast(std::size_t cluster, std::size_t feature) const {
  constexpr double kFurthest = 4;
  if (!has_value(cluster, feature)) return 0;
  const double value = values_[cluster][feature];
  if ((are_ratios() ? averages_[feature] : spreads_[feature]) == 0) return 0;
  return std::clamp(
      are_ratios() ? std::log2(value / averages_[feature]) : (value - averages_[feature]) / spreads_[feature],
      -kFurthest, kFurthest);
}

double Profiles::salience(std::size_t cluster, std::size_t feature) const {
  return std::pow(are_shares() ? std::sqrt(values_[cluster][feature]) - std::sqrt(averages_[feature])
                               : contrast(cluster, feature),
                  2);
}

}  // namespace pairfuse::report
