#pragma once

#include <cstdint>
#include <limits>

namespace pairfuse {

/// What an iterate says about an edge. From kLive on, each state implies those before it.
enum EdgeState : std::uint8_t {
  kDropped = 0,  ///< Its capacity is 0.
  kLive = 1,
  kFused = 2,  ///< Its ends seem equal at the optimum.
  kSlack = 3,  ///< Its dual is also well inside the bound.
};

/// A dual below this share of its capacity is inside its bound by more than rounding.
template <class Real>
inline constexpr Real kInsideBound = 1 - 32 * std::numeric_limits<Real>::epsilon();

}  // namespace pairfuse
