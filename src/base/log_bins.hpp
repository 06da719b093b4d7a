#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace pairfuse {

/// Bins of about equal width in the logarithm, `2^Bits` to an octave, from 2^−Octaves to 2^Octaves. Sums by
/// bin let a noise parameter be fitted after one pass over the units and one message.
template <int Bits, int Octaves>
struct LogBins {
  static constexpr std::size_t kCount = std::size_t{2 * Octaves} << Bits;

  /// `value` must not be negative. Bins are offset, so that 1 and other round values are not at their edges.
  static std::size_t of(double value) {
    const auto bin = static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(value * kOffset) >> kShift);
    return static_cast<std::size_t>(std::clamp<std::int64_t>(bin - kFirst, 0, kCount - 1));
  }

 private:
  static constexpr double kOffset = 1.0471975511965976;
  static constexpr int kShift = 52 - Bits;
  static constexpr std::int64_t kFirst = std::int64_t{1023 - Octaves} << Bits;
};

}  // namespace pairfuse
