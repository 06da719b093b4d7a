#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "base/cells.hpp"

/// Single cells, as people write them.
namespace pairfuse {

/// Empty, NA, NaN, "." and the like.
bool is_missing(std::string_view cell);

/// The commonest kind of number, quickly: a sign, at most 15 digits and a decimal mark. NaN for all else. The
/// digits and the power of ten are both exact as doubles, so their quotient is rounded correctly.
inline double short_decimal(std::string_view cell, char decimal_mark) {
  static constexpr std::array kPowers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  constexpr double kOther = std::numeric_limits<double>::quiet_NaN();
  if (cell.empty()) return kOther;
  const auto negative = static_cast<std::size_t>(cell[0] == '-');
  cell.remove_prefix(negative);
  if (cell.empty() || cell.size() > kPowers.size()) return kOther;
  std::int64_t digits = 0;
  std::size_t places = 0;
  for (std::size_t k = 0; k < cell.size(); ++k) {
    const auto digit = static_cast<unsigned char>(cell[k] - '0');
    if (digit <= 9) {
      digits = 10 * digits + digit;
    } else if (cell[k] == decimal_mark && places == 0 && k + 1 < cell.size()) {
      places = cell.size() - k - 1;
    } else {
      return kOther;
    }
  }
  return static_cast<double>(digits) / kPowers[places] * (1 - 2 * static_cast<double>(negative));
}

/// A number with this decimal mark, '.' or ','. The other mark, a space or an apostrophe may group thousands.
std::optional<double> written_number(std::string_view cell, char decimal_mark);

/// The same as a spreadsheet shows it: a currency sign is ignored, and 15% is 0.15.
std::optional<double> shown_number(std::string_view cell, char decimal_mark);

inline bool looks_numeric(std::string_view cell) {
  return shown_number(cell, '.') || shown_number(cell, ',');
}

}  // namespace pairfuse
