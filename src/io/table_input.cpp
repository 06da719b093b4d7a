#include "io/table_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "base/rows.hpp"
#include "io/column_plan.hpp"
#include "io/columns.hpp"
#include "io/covariates.hpp"
#include "io/limits.hpp"
#include "io/numbers.hpp"
#include "io/unit_columns.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"
#include "parallel/memory.hpp"

namespace pairfuse {
namespace {

/// Sets columns from pairs of a position and values, a few rows at a time so that they stay in the cache.
void set_columns(Matrix& matrix, const std::vector<std::pair<std::size_t, const double*>>& columns) {
  constexpr std::size_t kRows = 128;
  for (std::size_t first = 0; first < matrix.rows(); first += kRows) {
    const std::size_t end = std::min(first + kRows, matrix.rows());
    for (const auto& [position, values] : columns) {
      for (std::size_t row = first; row < end; ++row) matrix[row][position] = values[row];
    }
  }
}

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

/// One row per unit and time, from rows that each hold a category and its count. Repeated rows add up.
void widen(Rows& rows, Matrix counts) {
  Rows wide;
  wide.starts.push_back(0);
  std::size_t observations = 0;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    std::map<double, std::size_t> observation_at;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      const auto [entry, is_new] = observation_at.try_emplace(value_or(rows.time, row, 0), observations);
      if (is_new) ++observations;
      counts[entry->second][static_cast<std::size_t>(rows.y[row][0])] +=
          rows.y[row][1] * value_or(rows.weights, row, 1);
    }
    wide.starts.push_back(observations);
  }
  wide.y = std::move(counts);
  rows = std::move(wide);
}

class TableReader {
 public:
  TableReader(const Communicator& comm, const InputFiles& files, const Options& options)
      : comm_(comm),
        files_(files),
        options_(options),
        model_(describe_model(options.model)),
        table_(comm, files.data, files.format, ColumnPlan::names_in(files.roles)),
        plan_(table_, files.roles, model_) {}

  Input read() {
    load();
    const Global rows_read = comm_.count(table_.rows());
    if (rows_read == 0) throw InputError(fmt::format("{}: the table has no rows", table_.path()));
    settle_decimal_mark(table_, plan_.maybe_numbers());
    std::vector<Local> kept = complete_rows();
    // In the user's graph, a unit that has lost all its rows still joins its neighbours.
    const bool keep_empty_units = !files_.edges.empty();
    RowUnits units = find_units(table_, plan_.unit, keep_empty_units ? nullptr : &kept);
    Problem problem;
    if (keep_empty_units) read_unit_columns(units, problem);
    table_.keep_rows(kept);
    if (keep_empty_units && !units.of_row.empty()) units.of_row = take_rows(units.of_row, kept);
    if (!keep_empty_units) read_unit_columns(units, problem);

    read_rows(problem);
    if (units.grouped || comm_.any(table_.rows() != units.names.units().owned())) {
      group_rows(comm_, units.names.units(), units.of_row, problem.rows);
    }
    if (plan_.category)
      widen(problem.rows, zeros_if_room(count_observations(problem.rows), problem.y_names.size()));
    return {std::move(problem), std::move(units.names), rows_read, std::move(notes_),
            std::move(base_levels_)};
  }

 private:
  void load() {
    const bool choose = model_.outcome != Outcome::response && !plan_.category && plan_.values.empty();
    ColumnPlan::Columns columns = plan_.all();
    const ColumnPlan::Columns unclaimed = choose ? plan_.unclaimed(table_) : ColumnPlan::Columns();
    columns.insert(columns.end(), unclaimed.begin(), unclaimed.end());
    require_few_values();
    table_.load(columns);
    if (!choose || comm_.count(table_.rows()) == 0) return;

    std::vector<std::string> chosen;
    for (const std::size_t column : unclaimed) {
      if (!is_numeric(table_, column)) continue;
      plan_.values.push_back(column);
      require_few_values();
      chosen.push_back(in_quotes(table_.names()[column]));
    }
    if (chosen.empty())
      throw InputError(
          fmt::format("{}: no column of numbers is left to fit; name some with --columns", table_.path()));
    constexpr std::size_t kMostListed = 40;
    if (chosen.size() > kMostListed)
      chosen.erase(chosen.begin() + kMostListed - 1, chosen.end() - 1)[-1] = "…";
    notes_.push_back(fmt::format("Using {} numeric column(s): {}. Choose others with --columns.",
                                 plan_.values.size(), fmt::join(chosen, ", ")));
  }

  void require_few_values() const {
    if (plan_.values.size() <= kMostCoefficients) return;
    throw InputError(fmt::format("{}: the columns to fit are over the limit of {} coefficients per unit",
                                 table_.path(), kMostCoefficients));
  }

  /// Dummies and absent categories can make a matrix far larger than its file.
  [[nodiscard]] Matrix zeros_if_room(std::size_t rows, std::size_t columns) const {
    constexpr double kGibibyte = 1 << 30;
    const Global all_rows = comm_.count(rows);
    const double needed = sizeof(double) * static_cast<double>(all_rows) * static_cast<double>(columns);
    if (const double present = total_memory(comm_); needed > present) {
      throw InputError(fmt::format("{}: {} rows of {} numbers need {:.1f} GiB, but this job has {:.1f} GiB",
                                   table_.path(), all_rows, columns, needed / kGibibyte,
                                   present / kGibibyte));
    }
    Matrix zeros;
    comm_.together([&] { zeros = Matrix(rows, columns); });
    return zeros;
  }

  /// A regression drops the rows that lack a value.
  std::vector<Local> complete_rows() {
    const ColumnPlan::Columns needed = plan_.needed_by_rows();
    if (model_.outcome != Outcome::response) {
      for (const std::size_t column : needed) require_filled(table_, column, "every row needs one");
    }
    std::vector<Local> kept(table_.rows());
    std::iota(kept.begin(), kept.end(), 0);
    for (const std::size_t column : needed)
      std::erase_if(kept, [&cells = table_.cells(column)](Local row) { return is_missing(cells[row]); });
    if (comm_.count(kept.size()) == 0) {
      for (const std::size_t column : needed)
        require_filled(table_, column, "every row of the table lacks some value, so none is left to fit");
    }
    if (const Global dropped = comm_.count(table_.rows() - kept.size()); dropped > 0) {
      notes_.push_back(note_on_dropped_rows(dropped));
    }
    return kept;
  }

  void read_unit_columns(const RowUnits& units, Problem& problem) const {
    if (!plan_.coordinates.empty()) problem.coordinates = read_coordinates(table_, plan_.coordinates, units);
    if (plan_.groups) problem.groups = read_groups(table_, *plan_.groups, units);
    if (plan_.truth) problem.truth = read_groups(table_, *plan_.truth, units);
  }

  void read_all_numbers() {
    ColumnPlan::Columns numeric = plan_.values;
    for (const ColumnPlan::Column& column : {plan_.count, plan_.offset, plan_.trials, plan_.weights}) {
      if (column) numeric.push_back(*column);
    }
    for (const std::size_t column : plan_.needed_by_rows()) {
      const bool as_labels = column == plan_.response && !files_.roles.event.empty();
      if (!as_labels && std::ranges::count(numeric, column) == 0 && is_numeric(table_, column))
        numeric.push_back(column);
    }
    std::vector<std::vector<double>> numbers = read_numbers(table_, numeric);
    for (std::size_t k = 0; k < numeric.size(); ++k) numbers_[numeric[k]] = std::move(numbers[k]);
  }

  /// Turns the covariates that are not numbers into dummies.
  void read_all_dummies() {
    std::size_t terms = 0;
    for (const ColumnPlan::Columns* covariates : {&plan_.varying, &plan_.shared}) {
      for (const std::size_t column : *covariates) {
        if (!numbers_.contains(column)) dummies_[column] = read_dummies(table_, column, base_levels_);
        terms += numbers_.contains(column) ? 1 : dummies_[column].names.size();
        if (terms <= kMostRegressionTerms) continue;
        throw InputError(fmt::format("{}, column {}: with it, the regression is over the limit of {} terms",
                                     table_.path(), in_quotes(table_.names()[column]), kMostRegressionTerms));
      }
    }
  }

  Matrix as_matrix(const ColumnPlan::Columns& columns, std::vector<std::string>& names) const {
    std::vector<std::pair<std::size_t, const double*>> numeric;
    std::vector<std::pair<std::size_t, const Dummies*>> texts;
    for (const std::size_t column : columns) {
      if (numbers_.contains(column)) {
        numeric.emplace_back(names.size(), numbers_.at(column).data());
        names.push_back(table_.names()[column]);
      } else {
        const Dummies& dummies = dummies_.at(column);
        texts.emplace_back(names.size(), &dummies);
        names.insert(names.end(), dummies.names.begin(), dummies.names.end());
      }
    }
    Matrix matrix = zeros_if_room(table_.rows(), names.size());
    set_columns(matrix, numeric);
    for (const auto& [first, dummies] : texts) {
      for (std::size_t row = 0; row < matrix.rows(); ++row) {
        if (dummies->of_row[row] != kNoLocal) matrix[row][first + dummies->of_row[row]] = 1;
      }
    }
    return matrix;
  }

  template <class Objection>
  void check(std::size_t column, Objection objection) const {
    const std::vector<double>& values = numbers_.at(column);
    comm_.together([&] {
      for (std::size_t row = 0; row < values.size(); ++row) {
        const std::string_view cause = objection(values[row], row);
        if (!cause.empty())
          table_.refuse(row, column,
                        fmt::format("{}, but this is {}", cause, in_quotes(table_.cells(column)[row])));
      }
    });
  }

  std::vector<double> non_negative(const ColumnPlan::Column& column, std::string_view cause) const {
    if (!column) return {};
    check(*column, [&](double value, std::size_t /*row*/) { return value < 0 ? cause : ""; });
    return numbers_.at(*column);
  }

  void read_rows(Problem& problem) {
    read_all_numbers();
    Rows& rows = problem.rows;
    rows.weights = non_negative(plan_.weights, "a weight cannot be negative");
    rows.trials = non_negative(plan_.trials, "a number of trials cannot be negative");
    if (plan_.offset) rows.offset = numbers_.at(*plan_.offset);
    if (plan_.time) {
      rows.time = numbers_.contains(*plan_.time)
                      ? numbers_.at(*plan_.time)
                      : read_times(table_, *plan_.time, options_.correlation == "ar1");
      if (options_.correlation == "ar1") refuse_packed_dates(rows.time);
    }
    if (plan_.response && !numbers_.contains(*plan_.response)) {
      const bool may_be_labels = model_.name == "binomial" || !files_.roles.event.empty();
      numbers_[*plan_.response] = may_be_labels ? read_events(table_, *plan_.response, files_.roles.event)
                                                : read_numbers(table_, {*plan_.response})[0];
    }
    ColumnPlan::Columns outcomes = plan_.values;
    if (plan_.response || plan_.count) outcomes.push_back(plan_.response ? *plan_.response : *plan_.count);
    for (const std::size_t column : outcomes) {
      if (model_.outcome == Outcome::categories)
        require_filled(table_, column, "write 0 for a count of none");
      if (model_.outcome == Outcome::values) continue;
      check(column,
            [&](double y, std::size_t row) { return model_.objection(y, value_or(rows.trials, row, 1)); });
    }
    if (plan_.category) {
      read_long_counts(problem);
    } else {
      rows.y = as_matrix(outcomes, problem.y_names);
    }
    read_all_dummies();
    rows.x = as_matrix(plan_.varying, problem.x_names);
    rows.z = as_matrix(plan_.shared, problem.z_names);
  }

  /// As numbers, 20240131 and 20240201 would be 70 apart, and 202412 and 202501 would be 89.
  void refuse_packed_dates(const std::vector<double>& times) const {
    const auto is_packed = [](double time) {
      const double month = std::fmod(time < 1e7 ? time : std::floor(time / 100), 100);
      const double year = time / (time < 1e7 ? 100 : 10000);
      return time == std::floor(time) && year > 1800 && year < 2200 && month >= 1 && month <= 12;
    };
    if (!comm_.all(std::ranges::all_of(times, is_packed))) return;
    comm_.together([&] {
      if (!times.empty())
        table_.refuse(0, plan_.time.value_or(0),
                      "these times look like dates packed into numbers, whose gaps would be wrong; write "
                      "them as YYYY-MM-DD");
    });
  }

  /// Leaves each row's category and count in y. Without a count column, a row is one event.
  void read_long_counts(Problem& problem) const {
    require_named(table_, *plan_.category, "category");
    const Labels categories = read_labels(table_, *plan_.category, kMostCoefficients, "categories");
    // Sorted, so that the order of the terms does not depend on the order of the rows.
    problem.y_names = categories.names;
    std::ranges::sort(problem.y_names);
    std::vector<double> positions;
    for (const std::string& name : categories.names) {
      positions.push_back(
          static_cast<double>(std::ranges::lower_bound(problem.y_names, name) - problem.y_names.begin()));
    }
    const std::vector<double> category = take_rows(positions, categories.of_row);
    const std::vector<double> count =
        plan_.count ? numbers_.at(*plan_.count) : std::vector<double>(table_.rows(), 1);
    problem.rows.y = Matrix(table_.rows(), 2);
    set_columns(problem.rows.y, {{0, category.data()}, {1, count.data()}});
  }

  const Communicator& comm_;
  const InputFiles& files_;
  const Options& options_;
  const ModelInfo& model_;
  Table table_;
  ColumnPlan plan_;
  std::map<std::size_t, std::vector<double>> numbers_;
  std::map<std::size_t, Dummies> dummies_;
  std::vector<std::string> notes_;
  std::vector<std::string> base_levels_;
};

}  // namespace

Input read_table_input(const Communicator& comm, const InputFiles& files, const Options& options) {
  return TableReader(comm, files, options).read();
}

}  // namespace pairfuse
