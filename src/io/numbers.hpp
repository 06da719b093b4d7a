#pragma once

#include <optional>
#include <string_view>

/// Single cells, as people write them.
namespace pairfuse {

/// Empty, NA, NaN, "." and the like.
bool is_missing(std::string_view cell);

/// A number as programs write it: digits, a point, an exponent. It may be infinite.
std::optional<double> plain_number(std::string_view cell);

/// A number with this decimal mark, '.' or ','. The other mark, a space or an apostrophe may group thousands.
std::optional<double> written_number(std::string_view cell, char decimal_mark);

/// The same as a spreadsheet shows it: a currency sign is ignored, and 15% is 0.15.
std::optional<double> shown_number(std::string_view cell, char decimal_mark);

inline bool looks_numeric(std::string_view cell) {
  return shown_number(cell, '.') || shown_number(cell, ',');
}

/// yes/no, y/n, true/false or t/f, in any letter case.
std::optional<bool> truth_value(std::string_view cell);

/// A date as days since 1970, in each of the two orders in which it is valid. A date that begins with its
/// year or names its month is the same in both.
struct DateReadings {
  std::optional<double> day_first;
  std::optional<double> month_first;
};
DateReadings read_date(std::string_view cell);

}  // namespace pairfuse
