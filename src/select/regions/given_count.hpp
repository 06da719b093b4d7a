#pragma once

#include "select/regions/blocks.hpp"

namespace pairfuse {

/// Lowers the deviance of connected regions without changing their number, by an iterated local search. It
/// mends regions under the floors first, and returns nothing if it cannot.
std::optional<Labels> improve_regions(const Blocks& blocks, const Labels& start, std::uint64_t seed);

}  // namespace pairfuse
