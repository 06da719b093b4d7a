#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/covariates.hpp"
#include "io/csv/matrices.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/spelling.hpp"
#include "io/csv/unit_columns.hpp"
#include "io/limits.hpp"
#include "io/new_rows.hpp"

namespace pairfuse {
namespace {

/// Where the level begins in a dummy's name, column=level. The fit's table may have spelt the column
/// otherwise.
std::size_t level_start(const std::string& term, const std::string& column) {
  std::size_t start = 0;
  for (auto signs = std::ranges::count(column, '='); signs >= 0; --signs) start = term.find('=', start) + 1;
  return start;
}

class NewTable {
 public:
  NewTable(const StoredResult& result, const InputFiles& files)
      : result_(result),
        outcome_(result.model().outcome),
        roles_(result.roles()),
        table_(Communicator::alone(), files.data, files.format, roles_.varying) {
    std::vector<std::size_t> all(table_.names().size());
    std::iota(all.begin(), all.end(), 0);
    table_.load(all);
    for (const std::string& name : table_.names()) names_.insert(caseless(name));
    for (const char* dataset : {"terms", "shared_terms", "model/base_levels"}) {
      for (const std::string& level : result.texts(dataset)) levels_.insert(level);
    }
    std::vector<std::string> used = result.outcome_names();
    used.insert(used.end(), {roles_.count, roles_.offset, roles_.trials, roles_.weights});
    for (const auto* list : {&roles_.varying, &roles_.shared, &roles_.coordinates})
      used.insert(used.end(), list->begin(), list->end());
    std::erase_if(used, [&](const std::string& name) { return name.empty() || !has(name); });
    settle_decimal_mark(table_, columns(used));
  }

  NewRows read() {
    NewRows file;
    // HDF5 input has units but no column names. A table without --unit has a unit per row.
    const bool from_hdf5 =
        roles_.unit.empty() && roles_.response.empty() && result_.flag("model", "named_units");
    const std::vector<std::string> key = from_hdf5 ? std::vector<std::string>{"unit"} : roles_.unit;
    file.has_names =
        !key.empty() && std::ranges::any_of(key, [&](const std::string& name) { return has(name); });
    const RowUnits units =
        find_units(table_, file.has_names ? columns(key) : std::vector<std::size_t>(), nullptr);
    for (std::size_t unit = 0; unit < units.names.units().owned(); ++unit)
      file.names.push_back(units.names.name(unit));
    file.unit_of_row = units.of_row;
    if (result_.has_coordinates() && has(roles_.coordinates[0]))
      file.coordinates = read_coordinates(table_, columns(roles_.coordinates), units);

    Rows& rows = file.rows;
    const bool regression = outcome_ == Outcome::response;
    rows.x = terms(regression ? result_.texts("terms") : std::vector<std::string>());
    rows.z = terms(result_.texts("shared_terms"));
    if (!roles_.offset.empty()) rows.offset = filled(column(roles_.offset));
    if (!roles_.weights.empty() && has(roles_.weights)) rows.weights = filled(column(roles_.weights));
    read_outcomes(rows);
    return file;
  }

 private:
  [[nodiscard]] bool has(const std::string& name) const { return names_.contains(caseless(name)); }
  [[nodiscard]] std::size_t column(const std::string& name) const {
    return table_.find(name, "which the fit used");
  }
  [[nodiscard]] std::vector<std::size_t> columns(const std::vector<std::string>& names) const {
    std::vector<std::size_t> found(names.size());
    std::ranges::transform(names, found.begin(), [&](const std::string& name) { return column(name); });
    return found;
  }

  [[nodiscard]] std::vector<double> filled(std::size_t at) const {
    require_filled(table_, at, "a prediction needs it");
    const bool is_truth = table_.rows() > 0 && truth_value(table_.cells(at)[0]);
    return is_truth ? read_events(table_, at, "") : read_numbers(table_, {at})[0];
  }

  [[nodiscard]] std::vector<double> dummy(const std::string& term, const std::string& covariate) const {
    const std::size_t at = column(covariate);
    const Labels labels = read_labels(table_, at, kMostDummyLevels, "a text covariate");
    const std::string prefix = term.substr(0, level_start(term, covariate));
    std::vector<double> of_label;
    for (Local label = 0; label < labels.names.size(); ++label) {
      const std::string& level = labels.names[label];
      if (!levels_.contains(prefix + level))
        refuse_label(table_, at, labels, label, fmt::format("the fit had no level {}", in_quotes(level)));
      of_label.push_back(prefix + level == term ? 1 : 0);
    }
    return take_rows(of_label, labels.of_row);
  }

  [[nodiscard]] std::vector<double> term(const std::string& name) const {
    for (const auto* covariates : {&roles_.varying, &roles_.shared}) {
      for (const std::string& covariate : *covariates) {
        if (caseless(name).starts_with(caseless(covariate) + "=")) return dummy(name, covariate);
      }
    }
    return filled(column(name));
  }

  [[nodiscard]] Matrix terms(const std::vector<std::string>& names) const {
    Matrix values = zeros_if_room(table_, table_.rows(), names.size());
    for (std::size_t k = 0; k < names.size(); ++k) {
      const bool is_intercept = k == 0 && names[k] == "intercept";
      const std::vector<double> cells = is_intercept ? std::vector<double>(table_.rows(), 1) : term(names[k]);
      set_columns(values, {{k, cells.data()}});
    }
    return values;
  }

  void read_outcomes(Rows& rows) const {
    const std::vector<std::string> names = result_.outcome_names();
    rows.y =
        Matrix(table_.rows(), names.size(), std::vector<double>(table_.rows() * names.size(), std::nan("")));
    if (!roles_.category.empty()) {
      if (has(roles_.category)) read_long_counts(names, rows.y);
    } else if (outcome_ == Outcome::response) {
      if (has(names[0])) read_response(column(names[0]), rows);
    } else if (roles_.coordinates.empty() ||
               std::ranges::any_of(names, [&](const std::string& name) { return has(name); })) {
      const std::vector<std::vector<double>> numbers = read_numbers(table_, columns(names));
      for (std::size_t k = 0; k < names.size(); ++k) set_columns(rows.y, {{k, numbers[k].data()}});
    }
  }

  void read_response(std::size_t at, Rows& rows) const {
    if (!roles_.trials.empty()) rows.trials = filled(column(roles_.trials));
    if (roles_.event.empty() && is_numeric(table_, at))
      return set_columns(rows.y, {{0, read_numbers(table_, {at})[0].data()}});
    std::string_view other_label;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const std::string_view cell = table_.cells(at)[row];
      const std::optional<bool> truth = truth_value(cell);
      if (is_missing(cell)) continue;
      if (roles_.event.empty() && !truth)
        table_.refuse(row, at, fmt::format("{} is neither a number nor yes or no", in_quotes(cell)));
      const bool by_truth = truth && (roles_.event.empty() || truth_value(roles_.event));
      if (!by_truth && cell != roles_.event && cell != other_label) {
        if (!other_label.empty() || caseless(cell) == caseless(roles_.event))
          table_.refuse(row, at,
                        fmt::format("{} is neither the event {} nor the one other label", in_quotes(cell),
                                    in_quotes(roles_.event)));
        other_label = cell;
      }
      rows.y[row][0] =
          (by_truth ? truth == truth_value(roles_.event).value_or(true) : cell == roles_.event) ? 1 : 0;
    }
  }

  void read_long_counts(const std::vector<std::string>& categories, Matrix& y) const {
    const std::size_t at = column(roles_.category);
    const std::vector<double> counts =
        roles_.count.empty() ? std::vector<double>(table_.rows(), 1) : filled(column(roles_.count));
    std::ranges::fill(y.values(), 0);
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const auto category = std::ranges::find(categories, table_.cells(at)[row]);
      if (category == categories.end())
        table_.refuse(row, at, fmt::format("the fit had no category {}", in_quotes(table_.cells(at)[row])));
      y[row][category - categories.begin()] = counts[row];
    }
  }

  const StoredResult& result_;
  Outcome outcome_;
  ColumnRoles roles_;
  Table table_;
  std::set<std::string> names_;   // Of the columns, without letter case.
  std::set<std::string> levels_;  // Has column=level for each that the fit saw.
};

}  // namespace

NewRows read_new_table(const StoredResult& result, const InputFiles& files) {
  return NewTable(result, files).read();
}

}  // namespace pairfuse
