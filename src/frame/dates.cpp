#include "frame/dates.hpp"

#include <array>
#include <cmath>
#include <ctime>
#include <span>

#include "base/cells.hpp"

namespace pairfuse {
namespace {

constexpr double kSecondsPerDay = 86400;

/// Cuts out a fraction of a second, which strptime does not read, and returns it.
double take_fraction(std::string& text) {
  const std::size_t point = text.rfind('.');
  if (point == std::string::npos || point < 3 || text[point - 3] != ':') return 0;
  const std::size_t length = text.find_first_not_of("0123456789", point + 1) - point;
  const double fraction = plain_number(text.substr(point, length)).value_or(0);
  text.erase(point, length);
  return fraction;
}

std::optional<double> date_in(std::string cell, std::span<const char* const> formats) {
  constexpr std::array kClocks{"",         " %H:%M:%S",   " %H:%M",      "T%H:%M:%S",
                               "T%H:%M",   " %H:%M:%S%z", "T%H:%M:%S%z", " %I:%M:%S %p",
                               " %I:%M %p"};
  const double fraction = take_fraction(cell);
  for (const char* format : formats) {
    std::tm date{};
    date.tm_mday = 1;
    const char* rest = strptime(cell.c_str(), format, &date);
    // %Y takes two digits too, as a year of the first century.
    if (rest == nullptr || date.tm_year < -900) continue;
    for (const char* clock : kClocks) {
      std::tm moment = date;
      const char* end = strptime(rest, clock, &moment);
      if (end == nullptr || *end != '\0') continue;
      const std::time_t zone = moment.tm_gmtoff;
      const std::time_t seconds = timegm(&moment) - zone;
      if (moment.tm_mday == date.tm_mday) return (static_cast<double>(seconds) + fraction) / kSecondsPerDay;
    }
  }
  return std::nullopt;
}

}  // namespace

DateReadings read_date(std::string_view cell) {
  static constexpr std::array kPlain{"%Y-%m-%d",  "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y",
                                     "%b %d, %Y", "%d.%m.%Y", "%d.%m.%y", "%Y-%m",    "%b %Y"};
  static constexpr std::array kDayFirst{"%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"};
  static constexpr std::array kMonthFirst{"%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"};
  const std::string text(cell);
  if (const std::optional<double> date = date_in(text, kPlain)) return {date, date};
  return {date_in(text, kDayFirst), date_in(text, kMonthFirst)};
}

std::string date_text(double days) {
  const auto seconds = static_cast<std::time_t>(std::llround(days * kSecondsPerDay));
  std::tm moment{};
  gmtime_r(&seconds, &moment);
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), days == std::floor(days) ? "%F" : "%F %T", &moment)};
}

}  // namespace pairfuse
