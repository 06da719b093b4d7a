#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pairfuse {

/// A date as days since 1970, in each of the two orders in which it is valid. A date that begins with its
/// year or names its month is the same in both.
struct DateReadings {
  std::optional<double> day_first;
  std::optional<double> month_first;
};
DateReadings read_date(std::string_view cell);

/// YYYY-MM-DD, with the time of day unless that is midnight.
std::string date_text(double days);

}  // namespace pairfuse
