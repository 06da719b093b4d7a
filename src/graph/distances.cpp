#include "graph/distances.hpp"

#include <array>

#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graph/distances.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <bool kSup>
void tile_distances(const double* tiles, std::size_t count, std::size_t dimensions, const double* query,
                    double* out) {
  const hn::ScalableTag<double> d;
  constexpr std::size_t kLanes = hn::MaxLanes(d);
  constexpr std::size_t kVectors = PointTiles::kTile / kLanes;
  for (std::size_t tile = 0; tile < count; ++tile, out += PointTiles::kTile) {
    std::array<hn::Vec<decltype(d)>, kVectors> sums;
    for (auto& sum : sums) sum = hn::Zero(d);
    for (std::size_t axis = 0; axis < dimensions; ++axis, tiles += PointTiles::kTile) {
      const auto coordinate = hn::Set(d, query[axis]);
      for (std::size_t v = 0; v < kVectors; ++v) {
        const auto apart = hn::Load(d, tiles + v * kLanes) - coordinate;
        sums[v] = kSup ? hn::Max(sums[v], hn::Abs(apart)) : hn::MulAdd(apart, apart, sums[v]);
      }
    }
    for (std::size_t v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, out + v * kLanes);
  }
}

void metric_distances(Metric metric, const double* tiles, std::size_t count, std::size_t dimensions,
                      const double* query, double* out) {
  (metric == Metric::sup ? tile_distances<true> : tile_distances<false>)(tiles, count, dimensions, query,
                                                                         out);
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(metric_distances);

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

}  // namespace pairfuse
#endif
