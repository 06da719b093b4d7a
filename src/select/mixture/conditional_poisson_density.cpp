#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/exponential.hpp"
#include "select/mixture/count_density.hpp"

namespace pairfuse::mixture {
namespace {

/// A unit's counts given their total: multinomial, or Dirichlet-multinomial. The Dirichlet's parameters are
/// the size on average, so the dispersion is about that of negative binomial rows. A row of weight w counts
/// as w times its count and its exposure.
class ConditionalPoissonDensity : public RegressionDensity {
 public:
  ConditionalPoissonDensity(const Rows& rows, const Density::Scales& scales)
      : RegressionDensity(rows, scales) {
    traits_.offered = {.overdispersion = true, .dispersion_per_group = true};
    ignore_levels();
    set_constants([](double y, double, double weight) { return -log_factorial(weight * y); });
    for (std::size_t unit = 0; unit < rows.units(); ++unit) {
      const UnitRows own = this->rows(unit);
      add_to_constant(unit, log_factorial(dot(own.weights, own.y, own.count)));
    }
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    const std::size_t count = rows.count;
    batch.ignores_level = true;
    if (shares_.size() <= batch.size * count) shares_.resize(batch.size * count + 1);
    for (std::size_t first = 0; first < batch.size * count; first += count) {
      const double top = *std::max_element(&batch.eta[first], &batch.eta[first + count]);
      for (std::size_t at = first; at < first + count; ++at) shares_[at] = batch.eta[at] -= top;
    }
    exponentiate(shares_.data(), batch.size * count);
    counts_.resize(count + 1);
    double total = 0;
    double log_weights = 0;
    for (std::size_t row = 0; row < count; ++row) {
      total += counts_[row] = rows.weights[row] * rows.y[row];
      log_weights += rows.weights[row] == 1 ? 0 : counts_[row] * std::log(rows.weights[row]);
    }
    for (std::size_t j = 0; j < batch.size; ++j) {
      double* shares = &shares_[j * count];
      const double sum = count > 0 ? long_dot(rows.weights, shares, count) : 1;
      for (std::size_t row = 0; row < count; ++row) shares[row] *= rows.weights[row] * (1 / sum);
      if (terms_.overdispersion && count > 0) {
        evaluate_overdispersed(count, total, j, batch);
        continue;
      }
      batch.scalars[j].log_density =
          long_dot(counts_.data(), &batch.eta[j * count], count) + log_weights - total * std::log(sum);
      set_dispersion(batch.scalars[j], 0, 0);
      for (std::size_t row = 0, at = j * count; row < count; ++row, ++at)
        batch.slopes[at] = counts_[row] - (batch.weights[at] = total * shares[row]);
    }
  }

 private:
  void evaluate_overdispersed(std::size_t count, double total, std::size_t j, Batch& batch) {
    const double* shares = &shares_[j * count];
    const double size = static_cast<double>(count) * size_of(batch.scalars[j]);
    rising_.resize(count + 1);
    for (std::size_t row = 0; row < count; ++row) rising_.set(row, size * shares[row], counts_[row]);
    rising_.set(count, size, total);
    rising_.evaluate();
    double sum = -rising_.value(count);
    double mean_slope = 0;
    for (std::size_t row = 0; row < count; ++row) {
      sum += rising_.value(row);
      mean_slope += shares[row] * rising_.slope(row);
    }
    const double effective = total * (size + 2) / (size + 1 + total);
    for (std::size_t row = 0, at = j * count; row < count; ++row, ++at) {
      batch.slopes[at] = size * shares[row] * (rising_.slope(row) - mean_slope);
      batch.weights[at] = effective * shares[row];
    }
    batch.scalars[j].log_density = sum;
    const double excess = std::max(total - 1, 0.0) / (size + total);
    set_dispersion(batch.scalars[j], size * (rising_.slope(count) - mean_slope),
                   static_cast<double>(count - 1) * excess * excess / 2);
  }

  std::vector<double> counts_, shares_;
  RisingFactorials rising_;
};

}  // namespace

std::unique_ptr<Density> conditional_poisson_density(const Rows& rows, const Density::Scales& scales) {
  return std::make_unique<ConditionalPoissonDensity>(rows, scales);
}

}  // namespace pairfuse::mixture
