#include <algorithm>
#include <cmath>

#include "model/exponential.hpp"
#include "select/mixture/count_density.hpp"
#include "select/mixture/count_kernels.hpp"

namespace pairfuse::mixture {
namespace {

/// Binomial, or beta-binomial.
class BinomialDensity : public CountDensity {
 public:
  BinomialDensity(const Rows& rows, const Density::Scales& scales) : CountDensity(rows, scales) {
    traits_.offered = {.overdispersion = true, .dispersion_per_group = true, .serial = true};
    set_constants([](double y, double trials, double weight) {
      return weight * (log_factorial(trials) - log_factorial(y) - log_factorial(trials - y));
    });
  }

 private:
  /// Returns the probabilities, which follow e^−|η| in the scratch array.
  const double* find_probabilities(const Batch& batch) {
    const std::size_t total = batch.size * batch.length;
    double* __restrict odds = scratch_.data();
    double* __restrict probabilities = odds + total;
    const double* __restrict eta = batch.eta.data();
    for (std::size_t at = 0; at < total; ++at) odds[at] = -std::abs(eta[at]);
    exponentiate(odds, total);
    for (std::size_t at = 0; at < total; ++at)
      probabilities[at] = 0.5 + std::copysign(1 / (1 + odds[at]) - 0.5, eta[at]);
    return probabilities;
  }

  void find_residuals(const UnitRows& rows, Batch& batch) override {
    const double* means = find_probabilities(batch);
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      for (std::size_t row = 0; row < rows.count; ++row, ++at) {
        residuals_[at] = rows.y[row] / rows.trials[row] - means[at];
        batch.carries[at] = means[at] * (means[at] - 1);
      }
    }
  }

  void evaluate_rows(const UnitRows& rows, Batch& batch) override {
    terms_.overdispersion ? evaluate_overdispersed(rows, find_probabilities(batch), batch)
                          : evaluate_binomial(rows, batch);
  }

  void evaluate_overdispersed(const UnitRows& rows, const double* means, Batch& batch) {
    rising_.resize(3 * rows.count);
    for (std::size_t j = 0; j < batch.size; ++j, means += rows.count) {
      const double size = size_of(batch.scalars[j]);
      for (std::size_t row = 0; row < rows.count; ++row) {
        rising_.set(3 * row, size * means[row], rows.y[row]);
        rising_.set(3 * row + 1, size * (1 - means[row]), rows.trials[row] - rows.y[row]);
        rising_.set(3 * row + 2, size, rows.trials[row]);
      }
      rising_.evaluate();
      double sum = 0;
      double slope = 0;
      double information = 0;
      for (std::size_t row = 0, k = 0; row < rows.count; ++row, k += 3) {
        const double weight = rows.weights[row];
        const double trials = rows.trials[row];
        const double variance = means[row] * (1 - means[row]);
        const double own_slope = weight * size * variance * (rising_.slope(k) - rising_.slope(k + 1));
        sum += weight * (rising_.value(k) + rising_.value(k + 1) - rising_.value(k + 2));
        batch.slopes[j * rows.count + row] = own_slope;
        batch.weights[j * rows.count + row] = weight * trials * variance * (size + 2) / (size + 1 + trials);
        slope -=
            weight * size *
            (means[row] * rising_.slope(k) + (1 - means[row]) * rising_.slope(k + 1) - rising_.slope(k + 2));
        information += weight * std::pow((trials - 1) / (size + trials), 2) / 2;
      }
      batch.scalars[j].log_density = sum;
      set_dispersion(batch.scalars[j], slope, information);
    }
  }
};

}  // namespace

std::unique_ptr<Density> binomial_density(const Rows& rows, const Density::Scales& scales) {
  return std::make_unique<BinomialDensity>(rows, scales);
}

}  // namespace pairfuse::mixture
