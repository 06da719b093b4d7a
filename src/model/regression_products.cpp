#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/dense.hpp"
#include "model/regression.hpp"
#include "model/row_products.hpp"

// The part of Regression that finds a unit's information and score.
namespace pairfuse {

void Regression::sum_products(std::size_t unit, std::size_t place, double* products) const {
  if (traits().couples_rows) return sum_coupled_products(unit, place, products);
  if (!correlation_.is_identity()) return sum_correlated_products(unit, place, products);
  const std::size_t first = rows_.first(unit);
  const std::size_t count = rows_.first(unit + 1) - first;
  const std::size_t p = shape().p;
  const double least = traits().least_curvature;
  const auto read = [&, x = rows_.x[first], z = rows_.z[first]](std::size_t row, auto terms, double* values) {
    for (std::size_t k = 0; k < terms; ++k) values[k] = k < p ? x[row * p + k] : z[row * (terms - p) + k - p];
    const double weight = responses_.weight(first + row);
    return RowWeights{weight * (variance_[place + row] + least), weight * residual_[place + row]};
  };
  sum_row_products(count, p + shape().q, read, products);
}

void Regression::sum_correlated_products(std::size_t unit, std::size_t place, double* products) const {
  const std::size_t first = rows_.first(unit);
  const std::size_t count = rows_.first(unit + 1) - first;
  const auto [p, q, form] = shape();
  for (std::size_t row = 0; row < count; ++row) {
    const double variance = variance_[place + row] + kLeastCurvature;
    const double scale = std::sqrt(responses_.weight(first + row) * variance);
    double* out = &standardised_[row * (p + q + 1)];
    for (std::size_t k = 0; k < p; ++k) out[k] = scale * rows_.x[first + row][k];
    for (std::size_t k = 0; k < q; ++k) out[p + k] = scale * rows_.z[first + row][k];
    out[p + q] = scale * residual_[place + row] / variance;
  }
  // Rows whose variances differ greatly cannot be strongly correlated, and equations that say they are can
  // lack a solution. The unit's equations then fade into those of independence.
  double trust = 1;
  if (fades_ && count > 1) {
    const auto [least, most] = std::minmax_element(&variance_[place], variance_.data() + place + count);
    trust =
        std::min(1.0, traits().widest_safe_ratio * (*least + kLeastCurvature) / (*most + kLeastCurvature));
    // Nor need they have one far from the data, where the residuals sum to many times the variances.
    constexpr double kLargestSafeResidual = 30;
    const double excess = std::abs(std::reduce(residual_.data() + place, residual_.data() + place + count));
    const double safe = kLargestSafeResidual * std::reduce(variance_.data() + place,
                                                           variance_.data() + place + count, kLeastCurvature);
    if (!is_quadratic() && excess > safe) trust = std::min(trust, safe / excess);
  }
  correlation_.sum_products(times(unit), trust, standardised_.data(), p + q, products);
}

void Regression::find_differences(std::size_t unit) const {
  const std::size_t first = rows_.first(unit);
  const std::size_t count = rows_.first(unit + 1) - first;
  std::size_t base = 0;
  while (base + 1 < count && !counts(first + base)) ++base;
  double* out = standardised_.data();
  for (const Matrix* covariates : {&rows_.x, &rows_.z}) {
    const std::size_t width = covariates->columns();
    for (std::size_t a = 0; a < width; ++a) {
      const double* column = (*covariates)[first] + a;
      for (std::size_t row = 0; row < count; ++row) *out++ = column[row * width] - column[base * width];
    }
  }
}

void Regression::sum_coupled_products(std::size_t unit, std::size_t place, double* products) const {
  // The Hessian is a difference of sums. This share of the variance at the origin outweighs their rounding.
  constexpr double kRounding = 1e-14;
  const FamilyRows rows = responses_.of_units(unit, unit + 1, eta_.data() + place);
  const std::size_t terms = shape().p + shape().q;
  const std::size_t count = rows.count;
  find_differences(unit);
  const double* columns = standardised_.data();
  double* curved = standardised_.data() + terms * count;
  family_->evaluate(
      rows, {.residual = residual_.data(), .directions = {columns, terms * count}, .products = curved});
  for (std::size_t row = 0; row < count; ++row) {
    residual_[row] *= rows.weights[row];
    variance_[row] = kRounding * rows.weights[row] * origin_variances_[rows.first + row];
  }
  for (std::size_t a = 0; a < terms; ++a, curved += count) {
    for (std::size_t row = 0; row < count; ++row) curved[row] += variance_[row] * columns[a * count + row];
    double* own = products + a * (terms + 1);
    for (std::size_t b = 0; b <= a; ++b)
      own[b] = products[b * (terms + 1) + a] = long_dot(columns + b * count, curved, count);
    own[terms] = long_dot(columns + a * count, residual_.data(), count);
  }
}

std::size_t Regression::rank_of(std::size_t unit, std::size_t free) const {
  const std::size_t first = rows_.first(unit);
  const std::size_t count = rows_.first(unit + 1) - first;
  // Coupled rows tell only the differences between those that count.
  const bool couples = traits().couples_rows;
  if (couples) find_differences(unit);
  std::vector<double> gram(free * free);
  std::vector<double> values(free);
  for (std::size_t row = 0; row < count; ++row) {
    if (!counts(first + row)) continue;
    for (std::size_t k = 0; k < free; ++k)
      values[k] = couples ? standardised_[k * count + row] : rows_.x[first + row][k];
    for (std::size_t k = 0; k < free; ++k)
      add_scaled(&gram[k * free], responses_.weight(first + row) * values[k], values.data(), free);
  }
  for (std::size_t k = 0; k < free; ++k) values[k] = gram[k * free + k];
  return free - dependent_columns(std::move(gram), values).size();
}

}  // namespace pairfuse
