#include "io/csv/times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/names.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/numbers.hpp"

namespace pairfuse {
namespace {

/// Unset if the column is not mostly dates.
std::optional<std::vector<double>> read_dates(const Table& table, std::size_t column) {
  const DistinctCells labels = distinct_cells(table.cells(column));
  std::vector<DateReadings> dates;
  enum { kCells, kDates, kNotDayFirst, kNotMonthFirst, kDiffering, kTallies };
  std::array<Global, kTallies> counts{};
  for (std::size_t label = 0; label < labels.names.size(); ++label) {
    const DateReadings& date = dates.emplace_back(read_date(labels.names[label]));
    const bool valid = date.day_first || date.month_first;
    counts[kDates] += valid ? 1 : 0;
    counts[kNotDayFirst] += valid && !date.day_first ? 1 : 0;
    counts[kNotMonthFirst] += valid && !date.month_first ? 1 : 0;
    counts[kDiffering] += date.day_first != date.month_first ? 1 : 0;
  }
  counts[kCells] = std::ssize(dates);
  table.comm().sum(counts);
  if (2 * counts[kDates] <= counts[kCells]) return std::nullopt;

  const bool unclear = counts[kDiffering] > 0 && counts[kNotDayFirst] + counts[kNotMonthFirst] == 0;
  std::vector<double> days(table.rows());
  table.comm().together([&] {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const DateReadings& date = dates[labels.of_row[row]];
      const std::optional<double>& chosen =
          counts[kNotDayFirst] > counts[kNotMonthFirst] ? date.month_first : date.day_first;
      const std::string_view cell = table.cells(column)[row];
      if (!chosen)
        table.refuse(row, column, fmt::format("{} is not a date like the others", in_quotes(cell)));
      if (unclear && date.day_first != date.month_first) {
        table.refuse(row, column,
                     fmt::format("in {}, the day or the month could come first; write dates as YYYY-MM-DD",
                                 in_quotes(cell)));
      }
      days[row] = *chosen;
    }
  });
  return days;
}

/// As numbers, 20240131 and 20240201 would be 70 apart, and 202412 and 202501 would be 89.
void refuse_packed_dates(const Table& table, std::size_t column, const std::vector<double>& times) {
  const auto is_packed = [](double time) {
    const double month = std::fmod(time < 1e7 ? time : std::floor(time / 100), 100);
    const double year = time / (time < 1e7 ? 100 : 10000);
    return time == std::floor(time) && year > 1800 && year < 2200 && month >= 1 && month <= 12;
  };
  if (!table.comm().all(std::ranges::all_of(times, is_packed))) return;
  table.comm().together([&] {
    if (!times.empty())
      table.refuse(0, column,
                   "these times look like dates packed into numbers, whose gaps would be wrong; write "
                   "them as YYYY-MM-DD");
  });
}

}  // namespace

std::vector<double> read_times(const Table& table, std::size_t column, bool order_matters,
                               bool spacing_matters) {
  if (!is_numeric(table, column)) {
    if (order_matters || spacing_matters) {
      if (std::optional<std::vector<double>> days = read_dates(table, column)) return std::move(*days);
    }
    if (!spacing_matters) {
      constexpr std::size_t kMostTimeLabels = 100000;
      const Labels labels = read_labels(table, column, kMostTimeLabels, "times that are not numbers");
      return {labels.of_row.begin(), labels.of_row.end()};
    }
  }
  std::vector<double> times = std::move(read_numbers(table, {column})[0]);
  if (spacing_matters) refuse_packed_dates(table, column, times);
  return times;
}

}  // namespace pairfuse
