#pragma once

#include <cstdint>

namespace pairfuse {

/// What an iterate says about an edge. From kLive on, each state implies those before it.
enum EdgeState : std::uint8_t {
  kDropped = 0,  ///< Its capacity is 0.
  kLive = 1,
  kFused = 2,  ///< Its ends seem equal at the optimum.
  kSlack = 3,  ///< Its dual is also well inside the bound.
};

}  // namespace pairfuse
