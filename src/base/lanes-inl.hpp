// Loops over short rows, for Highway's per-target code.
#if defined(PAIRFUSE_BASE_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PAIRFUSE_BASE_LANES_INL
#undef PAIRFUSE_BASE_LANES_INL
#else
#define PAIRFUSE_BASE_LANES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Calls `body(tag)` with the widest vectors that a row of this length fills.
template <class Tag = hn::ScalableTag<double>, class Body>
HWY_INLINE void with_lanes(std::size_t length, Body body) {
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    if (length < hn::Lanes(Tag())) return with_lanes<hn::Half<Tag>>(length, body);
  }
  body(Tag());
}

/// Calls `body(at, repeated)` for each vector of a row. The last one overlaps the one before rather than
/// pass the end, and `repeated` masks the lanes that a sum must leave out.
template <class Tag, class Body>
HWY_INLINE void for_lanes(Tag tag, std::size_t length, Body body) {
  for (std::size_t next = 0; next < length; next += hn::Lanes(tag)) {
    const std::size_t at = std::min(next, length - hn::Lanes(tag));
    body(at, hn::FirstN(tag, next - at));
  }
}

template <class Tag>
HWY_INLINE double sum_of(Tag tag, hn::Vec<Tag> lanes) {
  return hn::GetLane(hn::SumOfLanes(tag, lanes));
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
