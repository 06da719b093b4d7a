#include <algorithm>
#include <cmath>

#include "base/rows.hpp"
#include "model/binomial_total.hpp"
#include "model/block_family.hpp"
#include "model/exponential.hpp"
#include "model/model.hpp"
#include "model/row_products.hpp"

namespace pairfuse {
namespace {

/// The conditional logit: the binomial loss at η + α, plus log P(S = s) for the unit's total S there. That is
/// the same for any α, so α puts the mean of S near s. A unit's rows must have one weight, or none.
class ConditionalBinomial : public BlockFamily {
 public:
  ConditionalBinomial()
      : BlockFamily({.has_dual = true, .has_unit_intercepts = true, .has_pearson_residuals = false}) {}

  [[nodiscard]] std::unique_ptr<Family> for_rows(const Rows& rows) const override {
    auto own = std::make_unique<ConditionalBinomial>();
    for (std::size_t unit = 0; unit < rows.units(); ++unit) own->add_unit(rows, unit);
    return own;
  }

  void evaluate(const FamilyRows& unit, const UnitValues& out) const override {
    const Sums& sums = sums_[unit.first_unit];
    if (!sums.has_choice) return clear(unit, out);
    // Within two standard deviations, P(S = s) is large enough to keep its digits.
    const double level = find_level(unit, 4);
    const double probability = total_.find_probability();
    if (out.loss != nullptr) {
      log_one_plus(total_.tails.data(), total_.padded);
      const double per_trial = std::log(probability) / sums.trials;
      for (std::size_t row = 0; row < unit.count; ++row) {
        const double eta = unit.eta[row] + level;
        out.loss[row] = total_.tails[row] + ((eta + std::abs(eta)) / 2 - unit.y[row] * eta) + per_trial -
                        unit.saturated[row];
      }
    }
    if (out.residual == nullptr) return;
    total_.find_moments();
    for (std::size_t row = 0; row < unit.count; ++row)
      out.residual[row] =
          unit.y[row] * total_.q[row] - (1 - unit.y[row]) * total_.p[row] - total_.shifts[row];
    if (out.variance != nullptr) std::copy_n(total_.own_variances.data(), unit.count, out.variance);
    for (std::size_t first = 0; first < out.directions.size(); first += unit.count)
      total_.multiply(&out.directions[first], sums.weight, out.products + first);
  }

  [[nodiscard]] double intercept(const FamilyRows& unit) const override {
    constexpr double kExact = 1e-22;
    const double log_odds = sums_[unit.first_unit].log_odds;
    return std::isfinite(log_odds) ? find_level(unit, kExact) : log_odds;
  }

 private:
  /// Over a unit's rows that have weight.
  struct Sums {
    double trials = 0;
    double successes = 0;
    double log_odds = 0;
    double weight = 0;
    bool has_choice = false;  // The total leaves the rows more than one outcome.
  };

  void add_unit(const Rows& rows, std::size_t unit) {
    Sums& sums = sums_.emplace_back();
    std::size_t count = 0;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      trials_.push_back(has_weight(rows, row) ? std::round(value_or(rows.trials, row, 1)) : 0);
      if (trials_.back() == 0) continue;
      ++count;
      sums.trials += trials_.back();
      sums.successes += std::round(rows.y[row][0]);
      sums.weight = value_or(rows.weights, row, 1);
    }
    sums.log_odds = std::log(sums.successes / (sums.trials - sums.successes));
    sums.has_choice = count > 1 && std::isfinite(sums.log_odds);
  }

  const Sums& select(const FamilyRows& unit) const {
    const Sums& sums = sums_[unit.first_unit];
    total_.resize(unit.count);
    std::copy_n(&trials_[unit.first], unit.count, total_.trials.data());
    total_.all_trials = sums.trials;
    total_.successes = sums.successes;
    return sums;
  }

  /// Sets and returns the α at which the mean of S is within √tolerance standard deviations of s.
  double find_level(const FamilyRows& unit, double tolerance) const {
    constexpr int kMostSteps = 200;
    const Sums& sums = select(unit);
    std::copy_n(unit.eta, unit.count, total_.logits.data());
    double level = sums.log_odds - long_dot(&trials_[unit.first], unit.eta, unit.count) / sums.trials;
    double low = 0;
    double high = 0;
    for (int step = 0;; ++step) {
      const double excess = total_.set_level(level) - sums.successes;
      if (!(excess * excess > tolerance * total_.variance) || step == kMostSteps) return level;
      if (step == 0) {
        const auto [least, most] = std::ranges::minmax(std::span(unit.eta, unit.count));
        low = sums.log_odds - most, high = sums.log_odds - least;
      }
      (excess > 0 ? high : low) = level;
      const double next = level - excess / total_.variance;
      level = next > low && next < high ? next : (low + high) / 2;
    }
  }

  double unit_constants(const FamilyRows& unit, double* saturated) const override {
    const Sums& sums = select(unit);
    total_.variance = 0;
    for (std::size_t row = 0; row < unit.count; ++row)
      total_.variance += total_.trials[row] * (total_.p[row] = unit.y[row]) * (1 - unit.y[row]);
    if (!sums.has_choice || total_.variance == 0) return 0;
    const double per_trial = std::log(total_.find_probability()) / sums.trials;
    double sum = 0;
    for (std::size_t row = 0; row < unit.count; ++row) {
      saturated[row] = per_trial - x_log_share(unit.y[row], 1) - x_log_share(1 - unit.y[row], 1);
      const double trials = total_.trials[row];
      const double events = std::round(trials * unit.y[row]);
      sum += log_factorial(events) + log_factorial(trials - events) - log_factorial(trials);
    }
    return sums.weight * sum;
  }

  [[nodiscard]] double draws(const FamilyRows& unit) const override {
    const Sums& sums = sums_[unit.first_unit];
    return sums.has_choice ? std::min(sums.successes, sums.trials - sums.successes) : 0;
  }

  std::vector<Sums> sums_;
  std::vector<double> trials_;
  mutable BinomialTotal total_;
};

}  // namespace

std::shared_ptr<const Family> conditional_binomial() { return std::make_shared<ConditionalBinomial>(); }

}  // namespace pairfuse
