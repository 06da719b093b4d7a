#include "io/csv/long_counts.hpp"

#include <algorithm>
#include <map>

#include "base/buckets.hpp"
#include "base/rows.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/matrices.hpp"
#include "io/csv/unit_columns.hpp"

namespace pairfuse {
namespace {

/// How many different times the units have, in all.
std::size_t count_observations(const Rows& rows) {
  std::size_t observations = 0;
  std::vector<double> times;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    times.clear();
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row)
      times.push_back(value_or(rows.time, row, 0));
    std::ranges::sort(times);
    observations += std::unique(times.begin(), times.end()) - times.begin();
  }
  return observations;
}

}  // namespace

void read_long_counts(const Table& table, std::size_t column, const std::vector<double>& counts,
                      Problem& problem) {
  require_named(table, column, "category");
  const Labels categories = read_labels(table, column, kMostCoefficients, "categories");
  // Sorted, so that the order of the terms does not depend on the order of the rows.
  problem.y_names = categories.names;
  std::ranges::sort(problem.y_names);
  std::vector<double> positions;
  for (const std::string& name : categories.names) {
    positions.push_back(
        static_cast<double>(std::ranges::lower_bound(problem.y_names, name) - problem.y_names.begin()));
  }
  const std::vector<double> category = take_rows(positions, categories.of_row);
  problem.rows.y = Matrix(table.rows(), 2);
  set_columns(problem.rows.y, {{0, category.data()}, {1, counts.data()}});
}

void widen_counts(const Table& table, bool keep_time, Problem& problem) {
  Rows& rows = problem.rows;
  Rows wide;
  wide.y = zeros_if_room(table, count_observations(rows), problem.y_names.size());
  wide.starts.push_back(0);
  std::size_t observations = 0;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    std::map<double, std::size_t> observation_at;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      const auto [entry, is_new] = observation_at.try_emplace(value_or(rows.time, row, 0), observations);
      if (is_new && keep_time && !rows.time.empty()) wide.time.push_back(rows.time[row]);
      if (is_new) ++observations;
      wide.y[entry->second][static_cast<std::size_t>(rows.y[row][0])] +=
          rows.y[row][1] * value_or(rows.weights, row, 1);
    }
    wide.starts.push_back(observations);
  }
  rows = std::move(wide);
}

}  // namespace pairfuse
