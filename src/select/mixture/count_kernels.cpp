#include "select/mixture/count_kernels.hpp"

#include <cmath>

#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "select/mixture/count_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/math/math-inl.h>

#include "base/lanes-inl.hpp"
#include "model/exponential.hpp"

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {
using mixture::Batch;
using mixture::UnitRows;

/// A product of this many factors of at most 2 is finite.
constexpr std::size_t kMostFactors = 1000;

/// With `kCountOnce`, each row has one trial and the weight 1, and one logarithm serves them all.
template <bool kCountOnce, class Tag>
HWY_INLINE void binomial_rows(Tag tag, const UnitRows& rows, Batch& batch) {
  const auto one = hn::Set(tag, 1);
  for (std::size_t j = 0, first = 0; j < batch.size; ++j, first += rows.count) {
    auto sum = hn::Zero(tag);
    auto product = one;
    for_lanes(tag, rows.count, [&](std::size_t at, auto repeated) HWY_ATTR {
      const auto eta = hn::LoadU(tag, &batch.eta[first + at]);
      const auto weight = kCountOnce ? one : hn::LoadU(tag, rows.weights + at);
      const auto successes = weight * hn::LoadU(tag, rows.y + at);
      const auto trials = kCountOnce ? one : weight * hn::LoadU(tag, rows.trials + at);
      const auto odds = hn::Exp(tag, hn::Max(hn::Neg(hn::Abs(eta)), hn::Set(tag, -kLargestExponent)));
      const auto likelier = one / (one + odds);
      const auto rarer = odds * likelier;
      hn::StoreU(successes - trials * hn::IfThenElse(eta < hn::Zero(tag), rarer, likelier), tag,
                 &batch.slopes[first + at]);
      hn::StoreU(trials * likelier * rarer, tag, &batch.weights[first + at]);
      auto normaliser = hn::Max(eta, hn::Zero(tag));
      if constexpr (kCountOnce) {
        product = product * (one + hn::IfThenZeroElse(repeated, odds));
      } else {
        normaliser = normaliser + hn::Log1p(tag, odds);
      }
      sum = sum + hn::IfThenZeroElse(repeated, successes * eta - trials * normaliser);
    });
    if constexpr (kCountOnce) sum = sum - hn::Log(tag, product);
    batch.scalars[j].log_density = sum_of(tag, sum);
  }
}

void binomial_lanes(const UnitRows& rows, Batch& batch) {
  with_lanes(rows.count, [&](auto tag) HWY_ATTR {
    rows.count_once&& rows.count <= kMostFactors ? binomial_rows<true>(tag, rows, batch)
                                                 : binomial_rows<false>(tag, rows, batch);
  });
}

void poisson_lanes(const UnitRows& rows, Batch& batch, double* rates) {
  with_lanes(rows.count, [&](auto tag) HWY_ATTR {
    const auto largest = hn::Set(tag, kLargestExponent);
    for (std::size_t j = 0, first = 0; j < batch.size; ++j, first += rows.count) {
      auto sum = hn::Zero(tag);
      for_lanes(tag, rows.count, [&](std::size_t at, auto repeated) HWY_ATTR {
        const auto eta = hn::LoadU(tag, &batch.eta[first + at]);
        const auto weight = hn::LoadU(tag, rows.weights + at);
        const auto y = hn::LoadU(tag, rows.y + at);
        const auto rate = hn::Exp(tag, hn::Clamp(eta, hn::Neg(largest), largest));
        hn::StoreU(rate, tag, rates + first + at);
        hn::StoreU(weight * (y - rate), tag, &batch.slopes[first + at]);
        hn::StoreU(weight * rate, tag, &batch.weights[first + at]);
        sum = sum + hn::IfThenZeroElse(repeated, weight * (y * eta - rate));
      });
      batch.scalars[j].log_density = sum_of(tag, sum);
    }
  });
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(binomial_lanes);
HWY_EXPORT(poisson_lanes);

void mixture::evaluate_binomial(const UnitRows& rows, Batch& batch) {
  HWY_DYNAMIC_DISPATCH(binomial_lanes)(rows, batch);
}
void mixture::evaluate_poisson(const UnitRows& rows, Batch& batch, double* rates) {
  HWY_DYNAMIC_DISPATCH(poisson_lanes)(rows, batch, rates);
}

}  // namespace pairfuse
#endif
