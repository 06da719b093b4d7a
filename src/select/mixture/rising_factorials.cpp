#include "select/mixture/rising_factorials.hpp"

#include <algorithm>

#include "model/exponential.hpp"

namespace pairfuse::mixture {
namespace {

/// Stirling's series is taken this far above a, and the recurrence leads back.
constexpr double kShift = 4;
constexpr double kLeastStart = 1e-100;

/// x (x + 1) (x + 2) (x + 3), and its derivative.
double shift_product(double x) { return x * (x + 3) * (x * (x + 3) + 2); }
double shift_slope(double x) { return (2 * x + 3) * (2 * x * (x + 3) + 2); }

/// What Stirling's series adds to (x − ½) log x − x, and to log x in its derivative, given 1 / x.
double remainder(double r) { return r * (1.0 / 12 - r * r * (1.0 / 360 - r * r * (1.0 / 1260))); }
double remainder_slope(double r) {
  return -r * (0.5 + r * (1.0 / 12 - r * r * (1.0 / 120 - r * r * (1.0 / 252))));
}

}  // namespace

void RisingFactorials::resize(std::size_t count) {
  count_ = count;
  if (starts_.size() >= count) return;
  for (std::vector<double>* values : {&starts_, &steps_, &values_, &slopes_}) values->resize(count);
  logs_.resize(3 * count);
}

void RisingFactorials::evaluate() {
  const std::size_t count = count_;
  const double* __restrict starts = starts_.data();
  const double* __restrict steps = steps_.data();
  double* __restrict values = values_.data();
  double* __restrict slopes = slopes_.data();
  double* __restrict ratios = logs_.data();
  double* __restrict ends = ratios + count;
  double* __restrict products = ends + count;
#pragma GCC ivdep
  for (std::size_t k = 0; k < count; ++k) {
    const double a = starts[k] + kLeastStart;
    const double b = a + steps[k];
    // One division gives both reciprocals at each end.
    const double over_a = 1 / (shift_product(a) * (a + kShift));
    const double over_b = 1 / (shift_product(b) * (b + kShift));
    const double from = over_a * shift_product(a);
    const double to = over_b * shift_product(b);
    ratios[k] = steps[k] * from;
    ends[k] = b + (kShift - 1);
    products[k] = (shift_product(b) - shift_product(a)) * over_a * (a + kShift);
    values[k] = remainder(to) - remainder(from) - steps[k];
    slopes[k] = (remainder_slope(to) - shift_slope(b) * over_b * (b + kShift)) -
                (remainder_slope(from) - shift_slope(a) * over_a * (a + kShift));
  }
  log_one_plus(logs_.data(), 3 * count);
#pragma GCC ivdep
  for (std::size_t k = 0; k < count; ++k) {
    values[k] += (starts[k] + (kShift - 0.5)) * logs_[k] + steps[k] * logs_[count + k] - logs_[2 * count + k];
    slopes[k] += logs_[k];
  }
}

}  // namespace pairfuse::mixture
