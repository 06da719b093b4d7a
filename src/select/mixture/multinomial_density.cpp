#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/exponential.hpp"
#include "select/mixture/count_density.hpp"

namespace pairfuse::mixture {
namespace {

/// A unit's summed counts are multinomial, or Dirichlet-multinomial.
class MultinomialDensity : public Density {
 public:
  MultinomialDensity(const Rows& rows, double mean_weight)
      : counts_(rows.units(), rows.y.columns()),
        totals_(rows.units()),
        constants_(rows.units()),
        zeros_(rows.y.columns()) {
    traits_ = {.offered = {.overdispersion = true, .dispersion_per_group = true}, .are_shares = true};
    for (std::size_t unit = 0; unit < rows.units(); ++unit) {
      for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row)
        add_scaled(counts_[unit], value_or(rows.weights, row, 1) / mean_weight, rows.y[row],
                   counts_.columns());
      totals_[unit] = std::reduce(counts_[unit], counts_[unit + 1]);
      constants_[unit] = log_factorial(totals_[unit]);
      for (const double count : std::span(counts_[unit], counts_.columns()))
        constants_[unit] -= log_factorial(count);
    }
  }

  /// `trials` points to the one total.
  [[nodiscard]] UnitRows rows(std::size_t unit) const override {
    return {counts_.columns(), counts_[unit], nullptr,         &totals_[unit],
            zeros_.data(),     nullptr,       constants_[unit]};
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    batch.ignores_level = true;
    const double total = *rows.trials;
    for (std::size_t j = 0; j < batch.size; ++j) {
      const double* eta = &batch.eta[j * rows.count];
      shares_.assign(eta, eta + rows.count);
      const double normaliser = log_sum_exp(shares_);
      double* slopes = &batch.slopes[j * rows.count];
      double* weights = &batch.weights[j * rows.count];
      if (terms_.overdispersion) {
        evaluate_overdispersed(rows, batch.scalars[j], slopes, weights);
        continue;
      }
      batch.scalars[j] = {.log_density = dot(rows.y, eta, rows.count) - total * normaliser};
      for (std::size_t a = 0; a < rows.count; ++a) slopes[a] = rows.y[a] - (weights[a] = total * shares_[a]);
    }
  }

 private:
  void evaluate_overdispersed(const UnitRows& rows, Batch::Scalars& out, double* slopes, double* weights) {
    const double total = *rows.trials;
    const double size = size_of(out);
    rising_.resize(rows.count + 1);
    for (std::size_t a = 0; a < rows.count; ++a) rising_.set(a, size * shares_[a], rows.y[a]);
    rising_.set(rows.count, size, total);
    rising_.evaluate();
    double sum = -rising_.value(rows.count);
    double mean_slope = 0;
    for (std::size_t a = 0; a < rows.count; ++a) {
      sum += rising_.value(a);
      mean_slope += shares_[a] * rising_.slope(a);
    }
    // The information joins its limits for a small parameter α, α log(1 + n / size), and for a large one.
    const double excess = total / (total + size);
    for (std::size_t a = 0; a < rows.count; ++a) {
      const double alpha = size * shares_[a];
      slopes[a] = alpha * (rising_.slope(a) - mean_slope);
      weights[a] = alpha * (rising_.slope(rows.count) + alpha * excess) / (1 + alpha);
    }
    out.log_density = sum;
    out.information_fall = excess;
    set_dispersion(out, size * (rising_.slope(rows.count) - mean_slope),
                   std::min(static_cast<double>(rows.count - 1), total) * excess * excess / 2);
  }

  Matrix counts_;
  std::vector<double> totals_, constants_, zeros_, shares_;
  RisingFactorials rising_;
};

}  // namespace

std::unique_ptr<Density> multinomial_density(const Rows& rows, double mean_weight) {
  return std::make_unique<MultinomialDensity>(rows, mean_weight);
}

}  // namespace pairfuse::mixture
