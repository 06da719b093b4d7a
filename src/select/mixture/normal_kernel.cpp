#include "select/mixture/normal_kernel.hpp"

#include <array>
#include <cmath>

#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "select/mixture/normal_kernel.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "base/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {
using mixture::Innovations;
using mixture::InnovationSums;

/// One logarithm serves many rows, until a lane's product passes this. The lanes' product is then finite too.
constexpr double kLargeProduct = 1e30;

template <class Tag>
HWY_INLINE std::array<double, hn::MaxLanes(Tag())> lanes_of(Tag tag, hn::Vec<Tag> values) {
  std::array<double, hn::MaxLanes(Tag())> lanes{};
  hn::StoreU(values, tag, lanes.data());
  return lanes;
}

template <bool kStudent, class Tag>
HWY_INLINE InnovationSums innovation_rows(Tag tag, const Innovations rows, double* slopes, double* weights) {
  const auto all = [&](double value) HWY_ATTR { return hn::Set(tag, value); };
  const mixture::SkewedStudent law = rows.law;
  const auto per_freedom = all(kStudent ? 1 / law.freedom : 0);
  const auto right = all(law.precision(1) * rows.precision);
  const auto left = all(law.precision(-1) * rows.precision);
  const auto right_curvature = all(law.curvature(law.precision(1), rows.precision));
  const auto left_curvature = all(law.curvature(law.precision(-1), rows.precision));
  auto squares = hn::Zero(tag);
  auto signed_squares = hn::Zero(tag);
  auto product = all(1);
  double logs = 0;
  for_lanes(tag, rows.count, [&](std::size_t at, auto repeated) HWY_ATTR {
    const auto root = hn::LoadU(tag, rows.roots + at);
    const auto innovation = root * (hn::LoadU(tag, rows.y + at) - hn::LoadU(tag, rows.eta + at));
    const auto is_right = innovation > hn::Zero(tag);
    const auto scaled = hn::IfThenElse(is_right, right, left) * innovation;
    const auto square = hn::MulAdd(scaled, innovation, all(rows.rounding * rows.precision));
    const auto factor = hn::MulAdd(square, per_freedom, all(1));
    const auto weight = kStudent ? (all(1) + per_freedom) / factor : all(1);
    const auto pull = weight * scaled;
    hn::StoreU(root * pull, tag, slopes + at);
    hn::StoreU(root * root * weight * hn::IfThenElse(is_right, right_curvature, left_curvature), tag,
               weights + at);
    squares = squares + hn::IfThenZeroElse(repeated, weight * square);
    signed_squares = signed_squares + hn::IfThenZeroElse(repeated, pull * hn::Abs(innovation));
    if constexpr (kStudent) {
      product = hn::IfThenElse(repeated, product, product * factor);
      if (hn::AllTrue(tag, product < all(kLargeProduct))) return;
      for (const double lane : lanes_of(tag, product)) logs += std::log(lane);
      product = all(1);
    }
  });
  if constexpr (kStudent) {
    double whole = 1;
    for (const double lane : lanes_of(tag, product)) whole *= lane;
    logs += std::log(whole);
  }
  return {sum_of(tag, squares), sum_of(tag, signed_squares), logs};
}

InnovationSums innovation_lanes(const Innovations& rows, double* slopes, double* weights) {
  InnovationSums sums;
  with_lanes<hn::CappedTag<double, 8>>(rows.count, [&](auto tag) HWY_ATTR {
    sums = rows.law.freedom > 0 ? innovation_rows<true>(tag, rows, slopes, weights)
                                : innovation_rows<false>(tag, rows, slopes, weights);
  });
  return sums;
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(innovation_lanes);

mixture::InnovationSums mixture::evaluate_innovations(const Innovations& rows, double* slopes,
                                                      double* weights) {
  return HWY_DYNAMIC_DISPATCH(innovation_lanes)(rows, slopes, weights);
}

}  // namespace pairfuse
#endif
