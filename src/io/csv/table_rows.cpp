#include "io/csv/table_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/names.hpp"
#include "base/rows.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/covariates.hpp"
#include "io/csv/long_counts.hpp"
#include "io/csv/matrices.hpp"
#include "io/csv/times.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

class RowReader {
 public:
  RowReader(const Table& table, const ColumnPlan& plan, const Options& options, const std::string& event,
            std::vector<std::string>& base_levels)
      : table_(table),
        plan_(plan),
        model_(describe_model(options.model)),
        order_matters_(options.graph == "chain"),
        spacing_matters_(options.correlation == "ar1"),
        event_(event),
        base_levels_(base_levels) {}

  void read(Problem& problem) {
    read_all_numbers();
    Rows& rows = problem.rows;
    rows.weights = non_negative(plan_.weights, "a weight cannot be negative");
    rows.trials = non_negative(plan_.trials, "a number of trials cannot be negative");
    if (plan_.offset) rows.offset = numbers_.at(*plan_.offset);
    if (plan_.time) rows.time = read_times(table_, *plan_.time, order_matters_, spacing_matters_);
    read_outcomes(problem);
    read_all_dummies();
    rows.x = as_matrix(plan_.varying, problem.x_names);
    rows.z = as_matrix(plan_.shared, problem.z_names);
  }

 private:
  void read_all_numbers() {
    ColumnPlan::Columns numeric = plan_.values;
    for (const ColumnPlan::Column& column : {plan_.count, plan_.offset, plan_.trials, plan_.weights}) {
      if (column) numeric.push_back(*column);
    }
    for (const std::size_t column : plan_.regression_variables()) {
      const bool as_labels = column == plan_.response && !event_.empty();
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
    Matrix matrix = zeros_if_room(table_, table_.rows(), names.size());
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
    table_.comm().together([&] {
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

  void read_outcomes(Problem& problem) {
    Rows& rows = problem.rows;
    if (plan_.response && !numbers_.contains(*plan_.response)) {
      const bool may_be_labels = model_.name == "binomial" || !event_.empty();
      numbers_[*plan_.response] = may_be_labels ? read_events(table_, *plan_.response, event_)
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
      read_long_counts(table_, *plan_.category,
                       plan_.count ? numbers_.at(*plan_.count) : std::vector<double>(table_.rows(), 1),
                       problem);
    } else {
      rows.y = as_matrix(outcomes, problem.y_names);
    }
  }

  const Table& table_;
  const ColumnPlan& plan_;
  const ModelInfo& model_;
  bool order_matters_;
  bool spacing_matters_;
  const std::string& event_;
  std::vector<std::string>& base_levels_;
  std::map<std::size_t, std::vector<double>> numbers_;
  std::map<std::size_t, Dummies> dummies_;
};

}  // namespace

void read_table_rows(const Table& table, const ColumnPlan& plan, const Options& options,
                     const std::string& event, Problem& problem, std::vector<std::string>& base_levels) {
  RowReader(table, plan, options, event, base_levels).read(problem);
}

}  // namespace pairfuse
