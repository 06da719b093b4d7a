#pragma once

#include "frame/frame.hpp"
#include "pairfuse/options.hpp"

namespace pairfuse {

struct Times {
  std::vector<double> of_row;
  /// A time as the user would write it. Unset for plain numbers.
  std::function<std::string(double)> text = nullptr;
};

/// Collective. Numbers stay as they are. Dates become days where AR(1) or a chain needs them exactly, and
/// otherwise their rank. Other text is numbered in the order of its first rows, which AR(1) refuses.
Times read_times(const Frame& frame, std::size_t column, const Options& options);

}  // namespace pairfuse
