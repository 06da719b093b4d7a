#pragma once

#include <cstddef>

/// The limits on input that docs/reading.md states.
namespace pairfuse {

inline constexpr std::size_t kLinesExamined = 200;
inline constexpr std::size_t kLongestLine = std::size_t{1} << 20;
inline constexpr std::size_t kMostColumns = 20000;
inline constexpr std::size_t kMostRowsPerRank = (std::size_t{1} << 31) - 1;

}  // namespace pairfuse
