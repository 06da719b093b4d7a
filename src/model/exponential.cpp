#include "model/exponential.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/special.hpp"
#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/exponential.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/algo/transform-inl.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void exponentiate_lanes(double* values, std::size_t count) {
  hn::Transform(hn::ScalableTag<double>(), values, count, [](auto d, auto x) HWY_ATTR {
    return hn::Exp(d, hn::Clamp(x, hn::Set(d, -kLargestExponent), hn::Set(d, kLargestExponent)));
  });
}

void logarithm_lanes(double* values, std::size_t count) {
  hn::Transform(hn::ScalableTag<double>(), values, count,
                [](auto d, auto x) HWY_ATTR { return hn::Log(d, x); });
}

void log_one_plus_lanes(double* values, std::size_t count) {
  hn::Transform(hn::ScalableTag<double>(), values, count,
                [](auto d, auto x) HWY_ATTR { return hn::Log1p(d, x); });
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(exponentiate_lanes);
HWY_EXPORT(logarithm_lanes);
HWY_EXPORT(log_one_plus_lanes);

void exponentiate(double* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(exponentiate_lanes)(values, count);
}
void take_logarithms(double* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(logarithm_lanes)(values, count);
}
void log_one_plus(double* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(log_one_plus_lanes)(values, count);
}

double log_sum_exp(std::span<double> values) { return log_sum_exp_of_rows(values, values.size()); }

double log_sum_exp_of_rows(std::span<double> values, std::size_t columns) {
  double total = 0;
  for (std::size_t first = 0; first < values.size(); first += columns) {
    const std::span<double> row = values.subspan(first, columns);
    const double largest = std::ranges::max(row);
    for (double& value : row) value -= largest;
    total += largest;
  }
  exponentiate(values.data(), values.size());
  for (std::size_t first = 0; first < values.size(); first += columns) {
    const std::span<double> row = values.subspan(first, columns);
    const double sum = std::reduce(row.begin(), row.end());
    for (double& value : row) value *= 1 / sum;
    total += std::log(sum);
  }
  return total;
}

double log_factorial(double x) {
  static const auto small = [] {
    std::array<double, 256> table{};
    for (std::size_t k = 0; k < table.size(); ++k) table[k] = log_gamma(static_cast<double>(k) + 1);
    return table;
  }();
  if (x < static_cast<double>(small.size()) && x == std::floor(x)) return small[static_cast<std::size_t>(x)];
  return log_gamma(x + 1);
}

}  // namespace pairfuse
#endif
