#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"
#include "model/block_family.hpp"
#include "model/exponential.hpp"
#include "model/model.hpp"

namespace pairfuse {
namespace {

/// y (log Σ e^η − η): given their total, a unit's counts are multinomial. In that sum, a row has its weight
/// over the unit's mean weight.
class ConditionalPoisson : public BlockFamily {
 public:
  ConditionalPoisson()
      : BlockFamily({.has_dual = true, .has_unit_intercepts = true, .law = RowLaw::poisson}) {}

  [[nodiscard]] std::unique_ptr<Family> for_rows(const Rows& /*rows*/) const override {
    return std::make_unique<ConditionalPoisson>();
  }

  void evaluate(const FamilyRows& unit, const UnitValues& out) const override {
    const double total = dot(unit.weights, unit.y, unit.count);
    if (total == 0) return clear(unit, out);
    const auto [top, sum] = find_rates(unit);
    if (out.loss != nullptr) {
      const double log_sum = std::log(sum / mean_weight(unit));
      for (std::size_t row = 0; row < unit.count; ++row)
        out.loss[row] = unit.y[row] * (log_sum - (unit.eta[row] - top)) - unit.saturated[row];
    }
    if (out.residual == nullptr) return;
    double* expected = rates_.data();
    for (std::size_t row = 0; row < unit.count; ++row) {
      out.residual[row] = unit.y[row] - (expected[row] *= total / sum);
      if (out.variance != nullptr) out.variance[row] = expected[row];
      expected[row] *= unit.weights[row];
    }
    for (std::size_t first = 0; first < out.directions.size(); first += unit.count) {
      const double* direction = &out.directions[first];
      const double mean = dot(expected, direction, unit.count) / total;
      for (std::size_t row = 0; row < unit.count; ++row)
        out.products[first + row] = expected[row] * (direction[row] - mean);
    }
  }

  [[nodiscard]] double intercept(const FamilyRows& unit) const override {
    const auto [top, sum] = find_rates(unit);
    return std::log(dot(unit.weights, unit.y, unit.count) / sum) - top;
  }

 private:
  static double mean_weight(const FamilyRows& unit) {
    double sum = 0;
    double count = 0;
    for (const double weight : std::span(unit.weights, unit.count))
      sum += weight, count += weight > 0 ? 1 : 0;
    return sum / count;
  }

  /// Sets the rates to e^(η − top). Returns the greatest η, which is that top, and their weighted sum.
  std::pair<double, double> find_rates(const FamilyRows& unit) const {
    double top = std::numeric_limits<double>::lowest();
    for (std::size_t row = 0; row < unit.count; ++row)
      top = unit.weights[row] > 0 ? std::max(top, unit.eta[row]) : top;
    rates_.resize(std::max(rates_.size(), unit.count));
    for (std::size_t row = 0; row < unit.count; ++row) rates_[row] = std::min(unit.eta[row] - top, 0.0);
    exponentiate(rates_.data(), unit.count);
    return {top, dot(unit.weights, rates_.data(), unit.count)};
  }

  double unit_constants(const FamilyRows& unit, double* saturated) const override {
    const double weight = mean_weight(unit);
    const double total = dot(unit.weights, unit.y, unit.count) / weight;
    if (!(total > 0)) return 0;
    double sum = -weight * log_factorial(total);
    for (std::size_t row = 0; row < unit.count; ++row) {
      saturated[row] = -x_log_share(unit.y[row], total);
      sum += unit.weights[row] * log_factorial(unit.y[row]);
    }
    return sum;
  }

  mutable std::vector<double> rates_;
};

}  // namespace

std::shared_ptr<const Family> conditional_poisson() { return std::make_shared<ConditionalPoisson>(); }

}  // namespace pairfuse
