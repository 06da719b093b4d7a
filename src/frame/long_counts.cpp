#include "frame/long_counts.hpp"

#include <algorithm>
#include <map>

#include "base/rows.hpp"
#include "frame/labels.hpp"
#include "frame/matrices.hpp"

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

Labels read_categories(const Frame& frame, std::size_t column) {
  return read_labels(frame, column, kMostCoefficients, "categories", Missing::is_a_label);
}

}  // namespace

std::vector<std::string> find_categories(const Frame& frame, std::size_t column) {
  require_named(frame, column, "category");
  std::vector<std::string> names = read_categories(frame, column).names;
  std::ranges::sort(names);
  return names;
}

Matrix long_counts(const Frame& frame, std::size_t column, const std::vector<std::string>& categories,
                   const std::vector<double>& counts) {
  const std::vector<double> positions =
      positions_in(categories, frame, column, read_categories(frame, column), "category");
  Matrix y(frame.rows(), 2);
  set_columns(y, {{0, positions.data()}, {1, counts.data()}});
  return y;
}

Matrix spread_counts(const Frame& frame, const Matrix& long_counts, std::size_t categories) {
  Matrix y = zeros_if_room(frame, long_counts.rows(), categories);
  for (std::size_t row = 0; row < y.rows(); ++row)
    y[row][static_cast<std::size_t>(long_counts[row][0])] = long_counts[row][1];
  return y;
}

void widen_counts(const Frame& frame, std::size_t categories, bool keep_time, Rows& rows) {
  Rows wide;
  wide.y = zeros_if_room(frame, count_observations(rows), categories);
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
