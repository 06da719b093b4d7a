#include "graph/neighbours/distances.hpp"

#include <array>

#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graph/neighbours/distances.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Lanes = hn::ScalableTag<double>;
constexpr std::size_t kLanes = hn::MaxLanes(Lanes());
using TileSums = std::array<hn::Vec<Lanes>, PointTiles::kTile / kLanes>;

template <bool kSup>
HWY_INLINE TileSums tile_distances(const double* tile, std::size_t dimensions, const double* query) {
  const Lanes d;
  TileSums sums;
  for (auto& sum : sums) sum = hn::Zero(d);
  for (std::size_t axis = 0; axis < dimensions; ++axis, tile += PointTiles::kTile) {
    const auto coordinate = hn::Set(d, query[axis]);
    for (std::size_t v = 0; v < sums.size(); ++v) {
      const auto apart = hn::Load(d, tile + v * kLanes) - coordinate;
      sums[v] = kSup ? hn::Max(sums[v], hn::Abs(apart)) : hn::MulAdd(apart, apart, sums[v]);
    }
  }
  return sums;
}

void metric_distances(Metric metric, const double* tiles, std::size_t count, std::size_t dimensions,
                      const double* query, double* out) {
  for (; count > 0; --count, tiles += PointTiles::kTile * dimensions, out += PointTiles::kTile) {
    const TileSums sums = metric == Metric::sup ? tile_distances<true>(tiles, dimensions, query)
                                                : tile_distances<false>(tiles, dimensions, query);
    for (std::size_t v = 0; v < sums.size(); ++v) hn::StoreU(sums[v], Lanes(), out + v * kLanes);
  }
}

std::size_t find_near_tile(const double* tiles, std::size_t first, std::size_t end, std::size_t dimensions,
                           const double* query, double bound, double* squares, std::uint32_t& near) {
  const Lanes d;
  for (; first < end; first += PointTiles::kTile) {
    const TileSums sums = tile_distances<false>(tiles + first * dimensions, dimensions, query);
    auto least = sums[0];
    for (const auto& sum : sums) least = hn::Min(least, sum);
    if (hn::AllFalse(d, least <= hn::Set(d, bound))) continue;
    near = 0;
    for (std::size_t v = 0; v < sums.size(); ++v) {
      hn::StoreU(sums[v], d, squares + v * kLanes);
      std::array<std::uint8_t, 8> bits{};
      hn::StoreMaskBits(d, sums[v] <= hn::Set(d, bound), bits.data());
      near |= std::uint32_t{bits[0]} << (v * kLanes);
    }
    break;
  }
  return first;
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(metric_distances);
HWY_EXPORT(find_near_tile);

PointTiles::PointTiles(const Matrix& points)
    : size_(points.rows()), dimensions_(points.columns()), tiles_(round_up(size_, kTile) * dimensions_, 0) {
  for (std::size_t point = 0; point < size_; ++point) {
    double* lane = tiles_.data() + point / kTile * kTile * dimensions_ + point % kTile;
    for (std::size_t axis = 0; axis < dimensions_; ++axis) lane[axis * kTile] = points[point][axis];
  }
}

void PointTiles::distances(Metric metric, const double* query, std::size_t first, std::size_t end,
                           double* out) const {
  HWY_DYNAMIC_DISPATCH(metric_distances)
  (metric, tiles_.data() + first * dimensions_, (end - first + kTile - 1) / kTile, dimensions_, query, out);
}

std::size_t PointTiles::next_near_tile(const double* query, std::size_t first, std::size_t end, double bound,
                                       double* squares, std::uint32_t& near) const {
  return HWY_DYNAMIC_DISPATCH(find_near_tile)(tiles_.data(), first, end, dimensions_, query, bound, squares,
                                              near);
}

}  // namespace pairfuse
#endif
