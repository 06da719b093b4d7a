#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "model/block_family.hpp"

namespace pairfuse {
namespace {

/// ½ (r − r̄)², where r̄ is the weighted mean of the unit's residuals: the within estimator's loss.
class ConditionalGaussian : public BlockFamily {
 public:
  ConditionalGaussian()
      : BlockFamily(
            {.is_quadratic = true, .has_dual = true, .has_unit_intercepts = true, .law = RowLaw::normal}) {}

  void evaluate(const FamilyRows& unit, const UnitValues& out) const override {
    const double total = total_weight(unit);
    if (total == 0) return clear(unit, out);
    const double level = intercept(unit);
    for (std::size_t row = 0; row < unit.count; ++row) {
      const double residual = unit.y[row] - unit.eta[row] - level;
      if (out.loss != nullptr) out.loss[row] = residual * residual / 2;
      if (out.residual != nullptr) out.residual[row] = residual;
      if (out.variance != nullptr) out.variance[row] = 1;
    }
    for (std::size_t first = 0; first < out.directions.size(); first += unit.count) {
      const double* direction = &out.directions[first];
      const double mean = dot(unit.weights, direction, unit.count) / total;
      for (std::size_t row = 0; row < unit.count; ++row)
        out.products[first + row] = unit.weights[row] * (direction[row] - mean);
    }
  }

  [[nodiscard]] double intercept(const FamilyRows& unit) const override {
    double sum = 0;
    for (std::size_t row = 0; row < unit.count; ++row)
      sum += unit.weights[row] * (unit.y[row] - unit.eta[row]);
    return sum / total_weight(unit);
  }

 private:
  static double total_weight(const FamilyRows& unit) {
    return std::reduce(unit.weights, unit.weights + unit.count);
  }

  /// Those of the density of the unit's orthonormal contrasts.
  double unit_constants(const FamilyRows& unit, double* /*saturated*/) const override {
    double sum = 0;
    double count = 0;
    for (const double weight : std::span(unit.weights, unit.count)) {
      count += weight > 0 ? 1 : 0;
      sum -= weight > 0 && weight != 1 ? std::log(weight) / 2 : 0;
    }
    return count > 0 ? sum + std::log(total_weight(unit) / count) / 2 : 0;
  }
};

}  // namespace

std::shared_ptr<const Family> conditional_gaussian() { return std::make_shared<ConditionalGaussian>(); }

}  // namespace pairfuse
