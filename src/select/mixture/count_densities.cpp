#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/exponential.hpp"
#include "select/mixture/density.hpp"
#include "select/mixture/rising_factorials.hpp"

// The dispersion of each density here is 1 / size, where the size is the negative binomial's, or the sum of
// the beta's or the Dirichlet's parameters.
namespace pairfuse::mixture {
namespace {

double size_of(const Batch::Scalars& scalars) { return std::exp(-scalars.dispersion); }

/// Far from the optimum, the expected information alone would give wild steps.
void set_dispersion(Batch::Scalars& out, double slope, double expected_information) {
  out.dispersion_slope = slope;
  out.dispersion_information = expected_information + std::abs(slope) / 2;
}

/// With serial correlation ρ, a row's η gains ρ times the residual of the row before it.
class CountDensity : public RegressionDensity {
 public:
  using RegressionDensity::RegressionDensity;

  void evaluate(const UnitRows& rows, Batch& batch) final {
    const std::size_t total = batch.size * rows.count;
    if (scratch_.size() < 2 * total) scratch_.resize(2 * total), residuals_.resize(total);
    batch.has_carries = terms_.serial;
    if (!terms_.serial) return evaluate_rows(rows, batch);
    find_residuals(rows, batch);
    for (std::size_t first = 0; first < total; first += rows.count) {
      for (std::size_t at = first + rows.count - 1; at > first; --at) {
        batch.eta[at] += serial_ * residuals_[at - 1];
        batch.carries[at] = serial_ * batch.carries[at - 1];
      }
    }
    evaluate_rows(rows, batch);
    for (std::size_t j = 0; j < batch.size; ++j) {
      double slope = 0;
      for (std::size_t at = j * rows.count + 1; at < (j + 1) * rows.count; ++at) {
        slope += batch.slopes[at] * residuals_[at - 1];
        batch.slopes[at - 1] += batch.carries[at] * batch.slopes[at];
      }
      batch.scalars[j].serial_slope = slope;
    }
  }

 protected:
  /// Sets `residuals_`, and the batch's carries to their derivatives in η.
  virtual void find_residuals(const UnitRows& rows, Batch& batch) = 0;
  /// `evaluate` for independent rows.
  virtual void evaluate_rows(const UnitRows& rows, Batch& batch) = 0;

  std::vector<double> residuals_;
  std::vector<double> scratch_;  // Two numbers per row of the batch.
  RisingFactorials rising_;
};

/// Poisson, or negative binomial.
class PoissonDensity : public CountDensity {
 public:
  PoissonDensity(const Rows& rows, double mean_weight) : CountDensity(rows, mean_weight) {
    traits_.offered = {.overdispersion = true, .dispersion_per_group = true, .serial = true};
    set_constants([](double y, double, double weight) { return -weight * log_factorial(y); });
  }

 private:
  double* find_rates(const Batch& batch) {
    std::copy_n(batch.eta.data(), batch.size * batch.length, scratch_.data());
    exponentiate(scratch_.data(), batch.size * batch.length);
    return scratch_.data();
  }

  /// log((y + 1) / (μ + 1)), which is finite at zero counts.
  void find_residuals(const UnitRows& rows, Batch& batch) override {
    const std::size_t total = batch.size * rows.count;
    double* rates = find_rates(batch);
    for (std::size_t at = 0; at < total; ++at) batch.carries[at] = -rates[at] / (1 + rates[at]);
    std::copy_n(rows.y, rows.count, rates + total);
    log_one_plus(rates, total + rows.count);
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      for (std::size_t row = 0; row < rows.count; ++row, ++at)
        residuals_[at] = rates[total + row] - rates[at];
    }
  }

  void evaluate_rows(const UnitRows& rows, Batch& batch) override {
    const double* rates = find_rates(batch);
    if (terms_.overdispersion) return evaluate_overdispersed(rows, rates, batch);
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      double sum = 0;
      for (std::size_t row = 0; row < rows.count; ++row, ++at) {
        sum += rows.weights[row] * (rows.y[row] * batch.eta[at] - rates[at]);
        batch.slopes[at] = rows.weights[row] * (rows.y[row] - rates[at]);
        batch.weights[at] = rows.weights[row] * rates[at];
      }
      batch.scalars[j].log_density = sum;
    }
  }

  void evaluate_overdispersed(const UnitRows& rows, const double* rates, Batch& batch) {
    double* logs = scratch_.data() + batch.size * rows.count;
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      const double over_size = 1 / size_of(batch.scalars[j]);
      for (std::size_t row = 0; row < rows.count; ++row, ++at) logs[at] = rates[at] * over_size;
    }
    log_one_plus(logs, batch.size * rows.count);
    rising_.resize(rows.count);
    double size = 0;
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      Batch::Scalars& out = batch.scalars[j];
      if (j == 0 || out.dispersion != batch.scalars[j - 1].dispersion) {
        size = size_of(out);
        for (std::size_t row = 0; row < rows.count; ++row) rising_.set(row, size, rows.y[row]);
        rising_.evaluate();
      }
      double sum = 0;
      double slope = 0;
      double information = 0;
      for (std::size_t row = 0; row < rows.count; ++row, ++at) {
        const double y = rows.y[row];
        const double weight = rows.weights[row];
        const double excess = rates[at] / (size + rates[at]);  // The share of the variance beyond Poisson's.
        sum += weight * (rising_.value(row) + y * (batch.eta[at] + out.dispersion) - (size + y) * logs[at]);
        batch.slopes[at] = weight * (y - (y + size) * excess);
        batch.weights[at] = weight * (y + size) * excess * (1 - excess);
        slope += batch.slopes[at] - weight * size * (rising_.slope(row) - logs[at]);
        information += weight * excess * excess / 2;
      }
      out.log_density = sum;
      set_dispersion(out, slope, information);
    }
  }
};

/// Binomial, or beta-binomial.
class BinomialDensity : public CountDensity {
 public:
  BinomialDensity(const Rows& rows, double mean_weight) : CountDensity(rows, mean_weight) {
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
    const double* means = find_probabilities(batch);
    if (terms_.overdispersion) return evaluate_overdispersed(rows, means, batch);
    log_one_plus(scratch_.data(), batch.size * rows.count);
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      double sum = 0;
      for (std::size_t row = 0; row < rows.count; ++row, ++at) {
        const double eta = batch.eta[at];
        const double successes = rows.weights[row] * rows.y[row];
        const double trials = rows.weights[row] * rows.trials[row];
        sum += successes * eta - trials * ((eta + std::abs(eta)) / 2 + scratch_[at]);
        batch.slopes[at] = successes - trials * means[at];
        batch.weights[at] = trials * means[at] * (1 - means[at]);
      }
      batch.scalars[j].log_density = sum;
    }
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
    batch.are_shares = true;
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

std::unique_ptr<Density> poisson_density(const Rows& rows, double mean_weight) {
  return std::make_unique<PoissonDensity>(rows, mean_weight);
}

std::unique_ptr<Density> binomial_density(const Rows& rows, double mean_weight) {
  return std::make_unique<BinomialDensity>(rows, mean_weight);
}

std::unique_ptr<Density> multinomial_density(const Rows& rows, double mean_weight) {
  return std::make_unique<MultinomialDensity>(rows, mean_weight);
}

}  // namespace pairfuse::mixture
