#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/special.hpp"
#include "base/vectors.hpp"
#include "model/exponential.hpp"
#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// The weight that each count has, so that the gamma function is taken once for each.
std::map<double, double> tally(const double* y, const double* weights, std::size_t count) {
  std::array<double, 1024> small{};
  std::map<double, double> all;
  for (std::size_t row = 0; row < count; ++row) {
    const bool is_small = y[row] < small.size() && y[row] == static_cast<double>(static_cast<int>(y[row]));
    (is_small ? small[static_cast<std::size_t>(y[row])] : all[y[row]]) += weights[row];
  }
  for (std::size_t k = 0; k < small.size(); ++k) {
    if (small[k] > 0) all[static_cast<double>(k)] = small[k];
  }
  return all;
}

/// The log-likelihood's slope in the logarithm of the dispersion, for given means.
class DispersionScore {
 public:
  explicit DispersionScore(const FittedResponses& rows)
      : rows_(rows), counts_(tally(rows.y.data(), rows.weights.data(), rows.y.size())), means_(rows.eta) {
    exponentiate(means_.data(), means_.size());
  }

  double operator()(double log_dispersion) {
    const double dispersion = std::exp(log_dispersion);
    const double size = 1 / dispersion;
    logs_.resize(means_.size());
    for (std::size_t row = 0; row < means_.size(); ++row) logs_[row] = dispersion * means_[row];
    log_one_plus(logs_.data(), logs_.size());
    double sum = 0;
    // Cox and Reid's adjustment, −½ log det X'WX, adds ½ leverage · α μ / (1 + α μ) to each row's slope.
    const double kept = 1 - rows_.leverage * dispersion / 2;
    for (std::size_t row = 0; row < means_.size(); ++row)
      sum += rows_.weights[row] * (logs_[row] + (rows_.y[row] - kept * means_[row]) / (size + means_[row]));
    for (const auto& [y, weight] : counts_) sum -= weight * (digamma(y + size) - digamma(size));
    rows_.sum({&sum, 1});
    return size * sum;
  }

 private:
  const FittedResponses& rows_;
  std::map<double, double> counts_;
  std::vector<double> means_, logs_;
};

/// Where a slope falls through zero, or the bound toward which it points: steps that double from the start,
/// and then the Illinois method.
template <class Slope>
double find_maximum(Slope& slope, double start, double least, double most) {
  constexpr double kFirstStep = 0.02;
  constexpr double kTolerance = 1e-9;
  constexpr int kMostSteps = 100;
  std::array at{std::clamp(start, least, most), 0.0};
  std::array slopes{slope(at[0]), 0.0};
  for (double step = std::copysign(kFirstStep, slopes[0]);; step *= 4) {
    at[1] = std::clamp(at[0] + step, least, most);
    if (at[1] == at[0]) return at[0];
    if (!((slopes[1] = slope(at[1])) * slopes[0] > 0)) break;
    at[0] = at[1], slopes[0] = slopes[1];
  }
  for (int count = 0; count < kMostSteps; ++count) {
    const double step = slopes[1] * (at[0] - at[1]) / (slopes[1] - slopes[0]);
    if (!(std::abs(step) > kTolerance)) break;
    const double next = slope(at[1] + step);
    if (next * slopes[1] < 0) {
      at[0] = at[1], slopes[0] = slopes[1];
    } else {
      slopes[0] /= 2;
    }
    at[1] += step, slopes[1] = next;
  }
  return at[1];
}

/// (y + 1/α) log(1 + α e^η) − y η, for counts with the variance μ + α μ².
class NegativeBinomial : public Family {
 public:
  NegativeBinomial()
      : Family({.has_dual = true,
                .flat_tails = FlatTails::lower,
                .curvature_peak = [](const double* parameters) { return -std::log(parameters[0]); },
                .has_pearson_residuals = false,
                .law = RowLaw::poisson},
               {{"dispersion", 0.1}}) {}

  void losses(const FamilyRows& rows, double* loss) const override {
    find_odds(rows, loss);
    log_one_plus(loss, rows.count);
    const double size = 1 / rows.parameters[0];
    for (std::size_t row = 0; row < rows.count; ++row)
      loss[row] = (rows.y[row] + size) * loss[row] - rows.y[row] * rows.eta[row] - rows.saturated[row];
  }

  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    find_odds(rows, variance);
    const double size = 1 / rows.parameters[0];
    for (std::size_t row = 0; row < rows.count; ++row) {
      const double rest = 1 / (1 + variance[row]);
      const double share = variance[row] * rest;
      residual[row] = rows.y[row] * rest - size * share;
      variance[row] = (rows.y[row] + size) * share * rest;
    }
  }

  double constants(const FamilyRows& rows, double* saturated) const override {
    const double dispersion = rows.parameters[0];
    const double size = 1 / dispersion;
    std::vector<double> logs(rows.count);
    for (std::size_t row = 0; row < rows.count; ++row) {
      saturated[row] = dispersion * rows.y[row];
      logs[row] = rows.y[row] > 0 ? rows.y[row] : 1;
    }
    log_one_plus(saturated, rows.count);
    take_logarithms(logs.data(), rows.count);
    for (std::size_t row = 0; row < rows.count; ++row)
      saturated[row] = (rows.y[row] + size) * saturated[row] - rows.y[row] * logs[row];
    double sum = 0;
    for (const auto& [y, weight] : tally(rows.y, rows.weights, rows.count))
      sum += weight * (log_factorial(y) - (log_gamma(y + size) - log_gamma(size)) + y * std::log(size));
    return sum;
  }

  /// That of a binomial with y + 1/α trials.
  [[nodiscard]] std::optional<double> dual_gap(const FamilyRows& rows, const double* variance,
                                               const double* move) const override {
    std::vector<double> odds(rows.count);
    find_odds(rows, odds.data());
    return sum_divergences(rows, [&](std::size_t row) -> std::optional<double> {
      const double failures = (rows.y[row] + 1 / rows.parameters[0]) / (1 + odds[row]);
      const std::optional<double> first = count_divergence(failures * odds[row], variance[row] * move[row]);
      const std::optional<double> second = count_divergence(failures, -variance[row] * move[row]);
      return first && second ? std::optional(*first + *second) : std::nullopt;
    });
  }

  /// By maximum likelihood.
  void estimate_parameters(const FittedResponses& rows, std::span<double> values) const override {
    // Counts without overdispersion get the α that adds this share to the variance of the mean count, or
    // of 1.
    constexpr double kLeastExcess = 1e-5;
    constexpr double kGreatestDispersion = 1e6;
    std::array sums{dot(rows.weights.data(), rows.y.data(), rows.y.size()), 0.0};
    for (const double weight : rows.weights) sums[1] += weight;
    rows.sum(sums);
    DispersionScore score(rows);
    values[0] = std::exp(find_maximum(score, std::log(values[0]),
                                      std::log(kLeastExcess / std::max(sums[0] / sums[1], 1.0)),
                                      std::log(kGreatestDispersion)));
  }

 private:
  /// α e^η.
  static void find_odds(const FamilyRows& rows, double* odds) {
    const double shift = std::log(rows.parameters[0]);
    for (std::size_t row = 0; row < rows.count; ++row) odds[row] = rows.eta[row] + shift;
    exponentiate(odds, rows.count);
  }
};

}  // namespace

ModelType negbin_model() {
  return regression_type(
      {.name = "negbin", .outcome = Outcome::response, .objection = count_objection, .has_log_link = true},
      std::make_shared<NegativeBinomial>(), [](double eta) { return std::exp(eta); });
}

}  // namespace pairfuse
