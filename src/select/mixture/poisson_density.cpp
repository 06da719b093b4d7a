#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "model/exponential.hpp"
#include "select/mixture/count_density.hpp"
#include "select/mixture/count_kernels.hpp"

namespace pairfuse::mixture {
namespace {

/// Poisson, or negative binomial, and perhaps zero with an extra probability.
class PoissonDensity : public CountDensity {
 public:
  PoissonDensity(const Rows& rows, const Density::Scales& scales) : CountDensity(rows, scales) {
    traits_.offered = {.effects = Effects::root_level,
                       .overdispersion = true,
                       .dispersion_per_group = true,
                       .extra_zeros = true,
                       .serial = true};
    set_constants([](double y, double, double weight) { return -weight * log_factorial(y); });
  }

  void prepare(const Parameters& parameters) override {
    Density::prepare(parameters);
    zero_odds_ = std::exp(parameters.value_of(kExtraZeros).value_or(0));
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    if (!terms_.has_shift()) return CountDensity::evaluate(rows, batch);
    shift_roots(batch);
    CountDensity::evaluate(rows, batch);
    for (std::size_t j = 0; j < batch.size; ++j) {
      Batch::Scalars& out = batch.scalars[j];
      out.shift_slope = out.shift_information = 0;
      for (std::size_t first = j * rows.count, at = first; at < first + rows.count; ++at) {
        const bool carries = terms_.serial && at > first;
        out.shift_slope += batch.slopes[at] * by_shift_[at];
        out.shift_information +=
            batch.weights[at] *
            std::pow(by_shift_[at] + (carries ? batch.carries[at] * by_shift_[at - 1] : 0), 2);
        batch.slopes[at] *= by_eta_[at];
        batch.weights[at] *= by_eta_[at] * by_eta_[at];
        if (carries) batch.carries[at] *= by_eta_[at - 1] / by_eta_[at];
      }
    }
  }

 private:
  /// With r = 2 √μ, adds the shift to log(e^r − 1). That is r, of variance 1, for large counts, and keeps
  /// small rates positive. Sets the derivatives of the new η.
  void shift_roots(Batch& batch) {
    const std::size_t total = batch.size * batch.length;
    for (std::vector<double>* values : {&roots_, &by_eta_, &by_shift_}) values->resize(total);
    constexpr double kLeastEta = -30;  // Below it, 1 − e^−r has no digits left.
    for (std::size_t at = 0; at < total; ++at)
      roots_[at] = std::max(batch.eta[at], kLeastEta) / 2 + std::numbers::ln2;
    exponentiate(roots_.data(), total);
    std::ranges::transform(roots_, by_eta_.begin(), std::negate<>());
    exponentiate(by_eta_.data(), total);
    // The new r is r + log(1 + (1 − e^−r)(e^shift − 1)).
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      const double factor = std::exp(std::clamp(batch.scalars[j].shift, -kLongestShift, kLongestShift));
      for (std::size_t row = 0; row < batch.length; ++row, ++at) {
        const double sum = by_eta_[at] + (1 - by_eta_[at]) * factor;
        by_shift_[at] = (1 - by_eta_[at]) * factor / sum;
        by_eta_[at] = factor / sum;
        batch.eta[at] = sum;
      }
    }
    take_logarithms(batch.eta.data(), total);
    for (std::size_t at = 0; at < total; ++at) {
      const double root = std::max(roots_[at] + batch.eta[at], 1e-10 * roots_[at]);
      by_shift_[at] *= 2 / root;
      by_eta_[at] *= roots_[at] / root;
      batch.eta[at] = root * root / 4;
    }
    take_logarithms(batch.eta.data(), total);
  }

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
    terms_.overdispersion ? evaluate_overdispersed(rows, find_rates(batch), batch)
                          : evaluate_poisson(rows, batch, scratch_.data());
    if (terms_.extra_zeros) add_zeros(rows, scratch_.data(), batch);
  }

  /// The density of a zero gains the odds of an extra one, and all are divided by 1 + those odds.
  void add_zeros(const UnitRows& rows, const double* rates, Batch& batch) const {
    const double* logs = rates + batch.size * rows.count;
    const double total = std::reduce(rows.weights, rows.weights + rows.count);
    const double log_normaliser = std::log1p(zero_odds_);
    for (std::size_t j = 0, at = 0; j < batch.size; ++j) {
      Batch::Scalars& out = batch.scalars[j];
      const double size = terms_.overdispersion ? size_of(out) : 0;
      double& slope = out.scalar_slopes[kExtraZeros] = -total * zero_odds_ / (1 + zero_odds_);
      out.log_density -= total * log_normaliser;
      for (std::size_t row = 0; row < rows.count; ++row, ++at) {
        if (rows.y[row] > 0) continue;
        const double log_zero = terms_.overdispersion ? -size * logs[at] : -rates[at];
        const double density = std::exp(log_zero) + zero_odds_;
        const double extra = zero_odds_ / density;  // The probability that this zero is an extra one.
        out.log_density += rows.weights[row] * (std::log(density) - log_zero);
        slope += rows.weights[row] * extra;
        if (terms_.overdispersion)
          out.dispersion_slope -= extra * (batch.slopes[at] - rows.weights[row] * log_zero);
        batch.slopes[at] *= 1 - extra;
        batch.weights[at] *= 1 - extra;
      }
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

  /// In standard deviations of a count. No plausible model goes further, and e^shift stays finite.
  static constexpr double kLongestShift = 100;
  double zero_odds_ = 0;
  std::vector<double> roots_, by_eta_, by_shift_;
};

}  // namespace

std::unique_ptr<Density> poisson_density(const Rows& rows, const Density::Scales& scales) {
  return std::make_unique<PoissonDensity>(rows, scales);
}

}  // namespace pairfuse::mixture
