#include "frame/times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/buckets.hpp"
#include "base/cells.hpp"
#include "base/names.hpp"
#include "frame/dates.hpp"
#include "frame/labels.hpp"

namespace pairfuse {
namespace {

/// Texts as days, in the order of day and month that suits more of them.
struct Dates {
  Dates(const Communicator& comm, const Texts& texts) {
    enum { kCells, kDates, kNotDayFirst, kNotMonthFirst, kDiffering, kTallies };
    std::array<Global, kTallies> counts{};
    for (std::size_t k = 0; k < texts.size(); ++k) {
      const DateReadings& date = readings.emplace_back(read_date(texts[k]));
      const bool valid = date.day_first || date.month_first;
      counts[kDates] += valid ? 1 : 0;
      counts[kNotDayFirst] += valid && !date.day_first ? 1 : 0;
      counts[kNotMonthFirst] += valid && !date.month_first ? 1 : 0;
      counts[kDiffering] += date.day_first != date.month_first ? 1 : 0;
    }
    counts[kCells] = std::ssize(readings);
    comm.sum(counts);
    are_most = 2 * counts[kDates] > counts[kCells];
    is_unclear = counts[kDiffering] > 0 && counts[kNotDayFirst] + counts[kNotMonthFirst] == 0;
    is_month_first = counts[kNotDayFirst] > counts[kNotMonthFirst];
  }

  [[nodiscard]] std::optional<double> day(std::size_t k) const {
    return is_month_first ? readings[k].month_first : readings[k].day_first;
  }

  std::vector<DateReadings> readings;
  bool are_most;
  bool is_unclear;
  bool is_month_first;
};

/// Unset if the column is not mostly dates.
std::optional<std::vector<double>> read_days(const Frame& frame, std::size_t column) {
  const DistinctCells& cells = frame.distinct(column);
  const Dates dates(frame.comm(), cells.names);
  if (!dates.are_most) return std::nullopt;
  std::vector<double> days(frame.rows());
  frame.comm().together([&] {
    for (std::size_t row = 0; row < frame.rows(); ++row) {
      const Local cell = cells.of_row[row];
      const std::optional<double> day = dates.day(cell);
      if (!day)
        frame.refuse(row, column,
                     fmt::format("{} is not a date like the others", in_quotes(cells.names[cell])));
      if (dates.is_unclear && dates.readings[cell].day_first != dates.readings[cell].month_first) {
        frame.refuse(row, column,
                     fmt::format("in {}, the day or the month could come first; write dates as YYYY-MM-DD",
                                 in_quotes(cells.names[cell])));
      }
      days[row] = *day;
    }
  });
  return days;
}

/// A label such as 1990Q4, 2024-W05 or week 10: one count, and perhaps a year.
struct Period {
  explicit Period(std::string_view label) {
    constexpr std::string_view kDigits = "0123456789";
    constexpr std::size_t kYearDigits = 4;
    std::vector<std::string_view> numbers;
    for (std::size_t start = 0; (start = label.find_first_of(kDigits)) != std::string_view::npos;) {
      const std::size_t end = std::min(label.find_first_not_of(kDigits, start), label.size());
      pattern.append(label.substr(0, start)).push_back('0');
      numbers.push_back(label.substr(start, end - start));
      label.remove_prefix(end);
    }
    pattern += label;
    if (numbers.size() == 2 && numbers[1].size() == kYearDigits) std::swap(numbers[0], numbers[1]);
    const bool has_year =
        numbers.size() == 2 && numbers[0].size() == kYearDigits && numbers[1].size() < kYearDigits;
    if (numbers.size() == 1 || has_year)
      place = {plain_number(numbers.front()).value_or(0), plain_number(numbers.back()).value_or(0)};
  }

  std::string pattern;  ///< The label with a 0 for each number.
  std::optional<std::pair<double, double>> place;
};

/// Sorts labels that are all dates, or all periods of one pattern, and says whether they were.
bool sort_by_calendar(const std::vector<std::string>& labels, bool has_own_order, std::vector<Local>& order) {
  const Dates dates(Communicator::alone(), Texts(labels));
  const auto day = [&](Local label) { return dates.day(label); };
  if (!dates.is_unclear && std::ranges::all_of(order, [&](Local label) { return day(label).has_value(); })) {
    std::ranges::stable_sort(order, {}, day);
    return true;
  }
  const std::vector<Period> periods(labels.begin(), labels.end());
  const auto is_alike = [&](const Period& period) {
    return period.place && period.pattern == periods[0].pattern;
  };
  if (has_own_order || !std::ranges::all_of(periods, is_alike)) return false;
  std::ranges::stable_sort(order, {}, [&](Local label) { return periods[label].place; });
  return true;
}

Times read_ranks(const Frame& frame, std::size_t column) {
  constexpr std::size_t kMostTimeLabels = 100000;
  const Labels labels = read_labels(frame, column, kMostTimeLabels, "times that are not numbers");
  std::vector<Local> order(labels.names.size());
  std::iota(order.begin(), order.end(), 0);
  const std::vector<std::string>& levels = frame.levels(column);
  const auto place = places_in(levels);
  std::ranges::stable_sort(order, {}, [&](Local label) { return place(labels.names[label]); });
  // A factor's levels are in alphabetical order unless the user chose another.
  const bool is_guess =
      !sort_by_calendar(labels.names, !std::ranges::is_sorted(levels), order) && levels.empty();
  const std::vector<std::string> names = take_rows(labels.names, order);
  std::vector<double> ranks(order.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = static_cast<double>(rank);
  return {values_by_label(frame, column, labels, ranks),
          [names](double rank) {
            return names[static_cast<std::size_t>(
                std::clamp(std::round(rank), 0.0, static_cast<double>(names.size() - 1)))];
          },
          is_guess ? names : std::vector<std::string>()};
}

/// As numbers, 20240131 and 20240201 would be 70 apart, and 202412 and 202501 would be 89.
void refuse_packed_dates(const Frame& frame, std::size_t column, const std::vector<double>& times) {
  const auto is_packed = [](double time) {
    const double month = std::fmod(time < 1e7 ? time : std::floor(time / 100), 100);
    const double year = time / (time < 1e7 ? 100 : 10000);
    return time == std::floor(time) && year > 1800 && year < 2200 && month >= 1 && month <= 12;
  };
  if (!frame.comm().all(std::ranges::all_of(times, is_packed))) return;
  frame.comm().together([&] {
    if (!times.empty())
      frame.refuse(0, column,
                   "these times look like dates packed into numbers, whose gaps would be wrong; write "
                   "them as YYYY-MM-DD");
  });
}

}  // namespace

std::vector<double> numbers_or_days(const Frame& frame, std::size_t column) {
  std::optional<std::vector<double>> days =
      frame.is_numeric(column) ? std::nullopt : read_days(frame, column);
  if (days) return std::move(*days);
  return frame.numbers(column);
}

Times read_times(const Frame& frame, std::size_t column, const Options& options) {
  const bool spacing_matters = options.correlation == "ar1";
  if (!frame.is_numeric(column)) {
    if (spacing_matters || options.graph == "chain") {
      if (std::optional<std::vector<double>> days = read_days(frame, column))
        return {std::move(*days), date_text};
    }
    if (!spacing_matters) return read_ranks(frame, column);
  }
  const std::vector<double>& times = frame.numbers(column);
  if (spacing_matters) refuse_packed_dates(frame, column, times);
  return {times};
}

}  // namespace pairfuse
