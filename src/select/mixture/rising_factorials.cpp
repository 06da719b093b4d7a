#include "select/mixture/rising_factorials.hpp"

#include "base/buffer.hpp"
#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "select/mixture/rising_factorials.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pairfuse::mixture::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Lanes = hn::Vec<Tag>;

HWY_INLINE Lanes all(double value) { return hn::Set(Tag(), value); }

/// Stirling's series is taken at x + 4, and the recurrence leads back to x.
struct Stirling {
  explicit HWY_INLINE Stirling(Lanes x) : shifted(x + all(4)) {
    const Lanes inner = x * (x + all(3));
    product = inner * (inner + all(2));
    // One division gives both reciprocals.
    const Lanes over_both = all(1) / (product * shifted);
    over_product = over_both * shifted;
    const Lanes r = over_shifted = over_both * product;
    const Lanes square = r * r;
    value = r * (all(1.0 / 12) - square * (all(1.0 / 360) - square * all(1.0 / 1260)));
    slope =
        hn::Neg(r) * (all(0.5) + r * (all(1.0 / 12) - square * (all(1.0 / 120) - square * all(1.0 / 252)))) -
        (x + x + all(3)) * (inner + inner + all(2)) * over_product;
  }

  Lanes shifted, over_shifted;
  Lanes product, over_product;  // x (x + 1) (x + 2) (x + 3)
  Lanes value, slope;           // What log Γ and its derivative have besides their logarithms.
};

void rising_lanes(const double* starts, const double* steps, std::size_t count, double* values,
                  double* slopes) {
  constexpr double kLeastStart = 1e-100;
  constexpr double kGreatestEnd = 1e50;  // Its fifth power must be finite.
  const Tag d;
  for (std::size_t k = 0; k < count; k += hn::Lanes(d)) {
    const Lanes step = hn::LoadU(d, steps + k);
    const Lanes start = hn::LoadU(d, starts + k) + all(kLeastStart);
    const Stirling from(start);
    const Stirling to(start + step);
    const Lanes log_ratio = hn::Log1p(d, step * from.over_shifted);
    const Lanes all_logs = (from.shifted - all(0.5)) * log_ratio + step * (hn::Log(d, to.shifted) - all(1)) -
                           hn::Log(d, to.product * from.over_product);
    const Lanes logs = hn::IfThenElse(hn::Lt(to.shifted, all(kGreatestEnd)), all_logs, hn::NaN(d));
    const auto rises = hn::Gt(step, hn::Zero(d));
    hn::StoreU(hn::IfThenElseZero(rises, logs + (to.value - from.value)), d, values + k);
    hn::StoreU(hn::IfThenElseZero(rises, log_ratio + (to.slope - from.slope)), d, slopes + k);
  }
}

}  // namespace pairfuse::mixture::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse::mixture {

HWY_EXPORT(rising_lanes);

void RisingFactorials::resize(std::size_t count) {
  constexpr std::size_t kMostLanes = 32;
  count_ = count;
  if (starts_.size() >= round_up(count, kMostLanes)) return;
  for (std::vector<double>* values : {&starts_, &steps_, &values_, &slopes_})
    values->resize(round_up(count, kMostLanes), 1);
}

void RisingFactorials::evaluate() {
  HWY_DYNAMIC_DISPATCH(rising_lanes)(starts_.data(), steps_.data(), count_, values_.data(), slopes_.data());
}

}  // namespace pairfuse::mixture
#endif
