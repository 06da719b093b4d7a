#include "io/csv/table_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "io/csv/column_plan.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/long_counts.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/table_rows.hpp"
#include "io/csv/unit_columns.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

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

    read_table_rows(table_, plan_, options_, files_.roles.event, problem, base_levels_);
    if (units.grouped || comm_.any(table_.rows() != units.names.units().owned())) {
      group_rows(comm_, units.names.units(), units.of_row, problem.rows);
    }
    if (plan_.category) widen_counts(table_, options_.graph == "chain", problem);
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
    if (chosen.size() > kMostListed) {
      chosen.erase(chosen.begin() + kMostListed - 1, chosen.end() - 1);
      chosen[kMostListed - 2] = "…";
    }
    notes_.push_back(fmt::format("Using {} numeric column(s): {}. Choose others with --columns.",
                                 plan_.values.size(), fmt::join(chosen, ", ")));
  }

  void require_few_values() const {
    if (plan_.values.size() <= kMostCoefficients) return;
    throw InputError(fmt::format("{}: the columns to fit are over the limit of {} coefficients per unit",
                                 table_.path(), kMostCoefficients));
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

  void read_unit_columns(const RowUnits& units, Problem& problem) {
    if (!plan_.membership.empty())
      problem.membership =
          read_membership(table_, plan_.membership, units, problem.membership_names, base_levels_);
    if (plan_.total) problem.totals = read_totals(table_, *plan_.total, units, notes_);
    if (!plan_.coordinates.empty()) problem.coordinates = read_coordinates(table_, plan_.coordinates, units);
    if (plan_.groups) problem.groups = read_groups(table_, *plan_.groups, units);
    if (plan_.truth) problem.truth = read_groups(table_, *plan_.truth, units);
  }

  const Communicator& comm_;
  const InputFiles& files_;
  const Options& options_;
  const ModelInfo& model_;
  Table table_;
  ColumnPlan plan_;
  std::vector<std::string> notes_;
  std::vector<std::string> base_levels_;
};

}  // namespace

Input read_table_input(const Communicator& comm, const InputFiles& files, const Options& options) {
  return TableReader(comm, files, options).read();
}

}  // namespace pairfuse
