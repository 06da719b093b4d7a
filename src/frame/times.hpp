#pragma once

#include "frame/frame.hpp"
#include "pairfuse/options.hpp"

namespace pairfuse {

struct Times {
  std::vector<double> of_row;
  /// A time as the user would write it. Unset for plain numbers.
  std::function<std::string(double)> text = nullptr;
  /// The times in their order, if nothing but the order of the rows gave that.
  std::vector<std::string> guessed_order = {};
};

/// Collective. Numbers stay as they are. Dates become days where AR(1) or a chain needs them exactly, and
/// otherwise their rank. Other texts, which AR(1) refuses, become ranks: by their numbers if they differ in
/// nothing else, as 1990Q4 and 1991Q1 do, and otherwise by a factor's levels or by their first rows.
Times read_times(const Frame& frame, std::size_t column, const Options& options);

/// Collective. A column's numbers, or its dates as days since 1970. No cell may be missing.
std::vector<double> numbers_or_days(const Frame& frame, std::size_t column);

}  // namespace pairfuse
