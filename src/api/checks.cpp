#include "api/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/level_checks.hpp"
#include "api/unit_checks.hpp"
#include "base/names.hpp"
#include "base/rows.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

void require(bool holds, std::string_view cause) {
  if (!holds) throw InputError(std::string(cause));
}

/// Collective. A rank without rows may have left a matrix without its columns.
void check_matrix(const Communicator& comm, Matrix& matrix, std::size_t rows, std::string_view name) {
  const auto columns = static_cast<std::size_t>(comm.max(static_cast<double>(matrix.columns())));
  if (rows == 0 || columns == 0) matrix = Matrix(rows, columns);
  const bool whole =
      matrix.columns() == columns && matrix.rows() == rows && matrix.values().size() == rows * columns;
  if (!comm.all(whole))
    throw InputError(fmt::format("{} must have all its rows, and the same columns on every rank", name));
}

void check_shapes(const Communicator& comm, Problem& problem) {
  Rows& rows = problem.rows;
  const std::size_t count = rows.y.rows();
  require(comm.all(rows.starts.empty() || (rows.starts.front() == 0 && rows.starts.back() == count &&
                                           std::ranges::is_sorted(rows.starts))),
          "starts must rise from 0 to the number of rows");
  require(comm.all(count < std::numeric_limits<std::int32_t>::max()),
          "a rank can hold 2^31 rows at most; use more ranks");
  for_each_field(
      rows, [&](Matrix& matrix) { check_matrix(comm, matrix, count, "each of y, x and z"); },
      [&](const std::vector<double>& column) {
        const bool given = comm.any(!column.empty());
        require(comm.all(!given || column.size() == count),
                "each of time, offset, trials, weights and status must have a value per row, or none on any "
                "rank");
      });
  check_matrix(comm, problem.coordinates, rows.units(), "coordinates");
  check_matrix(comm, problem.membership, rows.units(), "membership");
  check_matrix(comm, problem.totals, rows.units(), "totals");
  if (comm.any(problem.edges.has_value()) && !problem.edges) problem.edges.emplace();
  for (auto* labels : {&problem.groups, &problem.truth}) {
    if (!comm.any(labels->has_value())) continue;
    if (!*labels) labels->emplace();
    require(comm.all((*labels)->size() == rows.units()), "groups and truth must have a label per unit");
  }
}

void name_columns(std::vector<std::string>& names, const Matrix& matrix, char letter) {
  for (std::size_t k = names.empty() ? 0 : matrix.columns(); k < matrix.columns(); ++k)
    names.push_back(fmt::format("{}{}", letter, k));
  if (names.size() != matrix.columns())
    throw InputError(fmt::format("{} has {} columns, but {} names", letter, matrix.columns(), names.size()));
}

void check_roles(const ModelType& model, const Options& options, const Rows& rows) {
  require(rows.y.columns() > 0, "y has no column");
  if (rows.y.columns() > kMostCoefficients || rows.x.columns() + rows.z.columns() > kMostRegressionTerms) {
    throw InputError(
        fmt::format("the model is over the limit of {} coefficients per unit, or {} terms in a regression",
                    kMostCoefficients, kMostRegressionTerms));
  }
  if (model.outcome == Outcome::response) {
    require(rows.y.columns() == 1, "a regression has one response column");
    require(rows.x.columns() > 0 || options.intercept == "varying" || model.has_free_level,
            "nothing varies by unit: give --varying, or keep --intercept varying");
  } else {
    require(rows.x.columns() + rows.z.columns() == 0 && rows.offset.empty(),
            "covariates and offsets apply to a regression only");
  }
  require(rows.trials.empty() || model.has_trials, "trials apply to --model binomial only");
  require(rows.status.empty() || model.has_status, "a status applies to --model cox only");
  require(model.outcome != Outcome::categories || rows.y.columns() >= 2,
          "a multinomial needs two categories or more");
}

void check_values(const ModelType& model, const Problem& problem, const Ownership& units) {
  const Rows& rows = problem.rows;
  const auto refuse = [&](std::size_t row, std::string_view name, double value, std::string_view cause) {
    const std::size_t unit =
        rows.starts.empty() ? row : std::ranges::upper_bound(rows.starts, row) - rows.starts.begin() - 1;
    throw UnitError({units.global(unit)}, fmt::format("{} is {}; {}", name, value, cause));
  };
  const auto check = [&](const std::vector<double>& values, const std::vector<std::string>& names,
                         double least, bool may_be_missing) {
    const auto bad = std::ranges::find_if(values, [&](double value) {
      return !(value >= least && value <= kLargestValue) && !(may_be_missing && std::isnan(value));
    });
    if (bad == values.end()) return;
    const auto at = static_cast<std::size_t>(bad - values.begin());
    refuse(at / names.size(), in_quotes(names[at % names.size()]), *bad,
           fmt::format("it must be a number from {} to {}", least, kLargestValue));
  };
  check(rows.y.values(), problem.y_names, model.outcome == Outcome::categories ? 0 : -kLargestValue,
        model.outcome == Outcome::values);
  check(rows.x.values(), problem.x_names, -kLargestValue, false);
  check(rows.z.values(), problem.z_names, -kLargestValue, false);
  check(rows.time, {"time"}, -kLargestValue, false);
  check(rows.offset, {"offset"}, -kLargestValue, false);
  check(rows.trials, {"trials"}, 0, false);
  check(rows.weights, {"weight"}, 0, false);
  for (std::size_t row = 0; model.outcome == Outcome::response && row < rows.y.rows(); ++row) {
    const std::string_view cause = model.objection(rows.y[row][0], value_or(rows.trials, row, 1));
    if (!cause.empty()) refuse(row, in_quotes(problem.y_names[0]), rows.y[row][0], cause);
    if (const double status = value_or(rows.status, row, 1); status != 0 && status != 1)
      refuse(row, "the status", status, "it must be 1 for an event, or 0 for a censored time");
  }
  require(std::ranges::all_of(problem.coordinates.values(),
                              [](double value) { return std::abs(value) <= kLargestValue; }),
          "coordinates must be finite");
}

/// Rows without weight are dropped if asked, since a working correlation would still count them.
void order_rows(Rows& rows, const Ownership& units, bool drop_weightless, std::string_view against_ties) {
  if (rows.starts.empty() || (rows.time.empty() && !drop_weightless)) return;
  std::vector<Local> order;
  std::vector<std::size_t> starts{0};
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    for (auto row = static_cast<Local>(rows.first(unit)); row < rows.first(unit + 1); ++row) {
      if (!drop_weightless || has_weight(rows, row)) order.push_back(row);
    }
    const std::span<Local> mine = std::span(order).subspan(starts.back());
    starts.push_back(order.size());
    if (rows.time.empty()) continue;
    const auto time_of = [&](Local row) { return rows.time[row]; };
    if (!std::ranges::is_sorted(mine, {}, time_of)) std::ranges::stable_sort(mine, {}, time_of);
    if (!against_ties.empty() && std::ranges::adjacent_find(mine, {}, time_of) != mine.end()) {
      throw UnitError(
          {units.global(unit)},
          fmt::format("two of its rows have the same time, {}the key in --unit is probably incomplete; it "
                      "can have several columns, as in --unit A,B",
                      against_ties));
    }
  }
  if (order.size() != rows.y.rows() || !std::ranges::is_sorted(order)) reorder_rows(rows, order);
  rows.starts = std::move(starts);
}

}  // namespace

Ownership check_problem(const Communicator& comm, const ModelType& model, const Options& options,
                        Problem& problem) {
  check_shapes(comm, problem);
  Ownership units(comm, problem.rows.units());
  require(units.total() > 0, "there are no units");
  const Global clusters = options.clusters.value_or(1);
  if (static_cast<double>(clusters) * static_cast<double>(options.min_cluster_size.value_or(1)) >
      static_cast<double>(units.total())) {
    throw InputError(
        fmt::format("{} units cannot make {} cluster(s) of {} or more; see --clusters and --min-cluster-size",
                    units.total(), clusters, options.min_cluster_size.value_or(1)));
  }
  require(!problem.groups || !(options.clusters || options.communities),
          "--groups gives the partition, so --clusters and --communities do not apply");
  comm.together([&] {
    name_columns(problem.y_names, problem.rows.y, 'y');
    name_columns(problem.x_names, problem.rows.x, 'x');
    name_columns(problem.z_names, problem.rows.z, 'z');
    name_columns(problem.membership_names, problem.membership, 'm');
    check_roles(model, options, problem.rows);
    check_values(model, problem, units);
    const std::string_view against_ties = options.correlation == "ar1"
                                              ? "which --correlation ar1 cannot order; "
                                          : model.outcome == Outcome::response ? ""
                                                                               : "so ";
    order_rows(problem.rows, units, options.correlation != "independence", against_ties);
  });
  if (model.has_free_level) check_free_levels(comm, units, model, problem);
  check_unit_data(comm, units, model, options, problem);
  return units;
}

}  // namespace pairfuse
