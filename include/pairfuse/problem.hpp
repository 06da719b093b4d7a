#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// Limits on the coefficients of a unit: for means and multinomial, and for a regression with its shared
/// ones.
inline constexpr std::size_t kMostCoefficients = 10000;
inline constexpr std::size_t kMostRegressionTerms = 1000;

inline bool is_on_globe(double longitude, double latitude) {
  return longitude >= -360 && longitude <= 360 && latitude >= -90 && latitude <= 90;
}

/// Units are numbered from 0 in rank order: rank 0's units first, then rank 1's, and so on.
struct Edge {
  std::int64_t from = 0;
  std::int64_t to = 0;
  double weight = 1;
};

/// One rank's observations. A unit's rows are adjacent, and all on one rank.
/// An optional column is given on every rank that has rows, or on none.
struct Rows {
  /// Unit u has rows starts[u] up to starts[u + 1]. Left empty, each row is a unit.
  std::vector<std::size_t> starts;
  /// The values (means), the counts of all categories (multinomial), or one response column.
  Matrix y;
  /// Covariates with per-unit coefficients, without an intercept column.
  Matrix x;
  /// Covariates with common coefficients, without an intercept column.
  Matrix z;
  std::vector<double> time;
  std::vector<double> offset;
  std::vector<double> trials;
  std::vector<double> weights;
  /// For survival times: 1 for an event, 0 if censored.
  std::vector<double> status;

  [[nodiscard]] std::size_t units() const { return starts.empty() ? y.rows() : starts.size() - 1; }
  /// The first row of a unit; `first(units())` is the row count.
  [[nodiscard]] std::size_t first(std::size_t unit) const { return starts.empty() ? unit : starts[unit]; }
};

/// One rank's share of the data. A rank may have no units.
struct Problem {
  Rows rows;
  /// Names of the columns of y, x and z, alike on all ranks. Left empty, they are y0, y1, … and so on.
  std::vector<std::string> y_names;
  std::vector<std::string> x_names;
  std::vector<std::string> z_names;
  /// A row per unit to build the graph on. With no columns, per-unit estimates serve.
  Matrix coordinates;
  /// The coordinates are longitude and then latitude, in degrees. Set it alike on all ranks.
  bool on_sphere = false;
  /// The comparison graph, in any order and on any ranks. Set it on every rank or on none.
  std::optional<std::vector<Edge>> edges;
  /// A known partition to refit in place of a search: any integer per unit. Set it on every rank or on none.
  std::optional<std::vector<std::int64_t>> groups;
  /// True labels to compare the result with, given in the same way.
  std::optional<std::vector<std::int64_t>> truth;
  /// A row per unit of covariates that predict its cluster, without an intercept column, and their names.
  Matrix membership;
  std::vector<std::string> membership_names;
  /// A row per unit, with one column or none: what `Options::min_total` adds up.
  Matrix totals;
};

}  // namespace pairfuse
