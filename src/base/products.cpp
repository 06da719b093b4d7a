#include "base/products.hpp"

#include <array>

#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/products.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "base/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {

/// This many sums in flight hide the latency of a multiply-add.
constexpr std::size_t kSums = 8;

template <std::size_t kOutputs, class Tag>
HWY_INLINE void combine_some(Tag tag, const double* factors, RowBlock rows, const double* start,
                             double* out) {
  for_lanes(tag, rows.length, [&](std::size_t at, auto /*repeated*/) HWY_ATTR {
    std::array<hn::Vec<Tag>, kOutputs> sums{};
    sums.fill(start != nullptr ? hn::LoadU(tag, start + at) : hn::Zero(tag));
    for (std::size_t k = 0; k < rows.count; ++k) {
      const auto row = hn::LoadU(tag, rows.values + k * rows.length + at);
      for (std::size_t i = 0; i < kOutputs; ++i)
        sums[i] = hn::MulAdd(hn::Set(tag, factors[i * rows.count + k]), row, sums[i]);
    }
    for (std::size_t i = 0; i < kOutputs; ++i) hn::StoreU(sums[i], tag, out + i * rows.length + at);
  });
}

/// One output of many rows, whose sum is split so that its parts do not wait for each other.
template <class Tag>
HWY_INLINE void combine_many(Tag tag, const double* factors, RowBlock rows, const double* start,
                             double* out) {
  for_lanes(tag, rows.length, [&](std::size_t at, auto /*repeated*/) HWY_ATTR {
    std::array<hn::Vec<Tag>, kSums> sums{};
    sums.fill(hn::Zero(tag));
    const auto add = [&](std::size_t k, auto& sum) HWY_ATTR {
      sum = hn::MulAdd(hn::Set(tag, factors[k]), hn::LoadU(tag, rows.values + k * rows.length + at), sum);
    };
    std::size_t k = 0;
    for (; k + kSums <= rows.count; k += kSums) {
      for (std::size_t i = 0; i < kSums; ++i) add(k + i, sums[i]);
    }
    auto total = start != nullptr ? hn::LoadU(tag, start + at) : hn::Zero(tag);
    for (; k < rows.count; ++k) add(k, total);
    for (const auto& sum : sums) total = total + sum;
    hn::StoreU(total, tag, out + at);
  });
}

void combine_lanes(const double* factors, std::size_t outputs, RowBlock rows, const double* start,
                   double* out) {
  with_lanes(rows.length, [&](auto tag) HWY_ATTR {
    std::size_t i = 0;
    for (; i + kSums <= outputs; i += kSums)
      combine_some<kSums>(tag, factors + i * rows.count, rows, start, out + i * rows.length);
    for (; i < outputs; ++i) {
      rows.count >= 2 * kSums
          ? combine_many(tag, factors + i * rows.count, rows, start, out + i * rows.length)
          : combine_some<1>(tag, factors + i * rows.count, rows, start, out + i * rows.length);
    }
  });
}

void multiply_lanes(RowBlock rows, const double* vector, double* out) {
  with_lanes(rows.length, [&](auto tag) HWY_ATTR {
    for (std::size_t k = 0; k < rows.count; ++k) {
      auto sum = hn::Zero(tag);
      for_lanes(tag, rows.length, [&](std::size_t at, auto repeated) HWY_ATTR {
        sum = hn::MulAdd(hn::IfThenZeroElse(repeated, hn::LoadU(tag, vector + at)),
                         hn::LoadU(tag, rows.values + k * rows.length + at), sum);
      });
      out[k] = sum_of(tag, sum);
    }
  });
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(combine_lanes);
HWY_EXPORT(multiply_lanes);

void combine_rows(const double* factors, std::size_t outputs, RowBlock rows, const double* start,
                  double* out) {
  HWY_DYNAMIC_DISPATCH(combine_lanes)(factors, outputs, rows, start, out);
}
void multiply_rows(RowBlock rows, const double* vector, double* out) {
  HWY_DYNAMIC_DISPATCH(multiply_lanes)(rows, vector, out);
}

}  // namespace pairfuse
#endif
