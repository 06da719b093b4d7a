#include "frame/problem.hpp"

#include <fmt/format.h>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "frame/labels.hpp"
#include "frame/long_counts.hpp"
#include "frame/measurements.hpp"
#include "frame/offsets.hpp"
#include "frame/times.hpp"
#include "frame/unit_columns.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

bool has_word(const std::string& name, std::initializer_list<std::string_view> wanted) {
  const std::vector<std::string> words = words_of(name);
  return std::ranges::find_first_of(words, wanted) != words.end();
}

bool is_longitude(const std::string& name) {
  return has_word(name, {"longitude", "lon", "long", "lng", "intptlon", "intptlong"});
}
bool is_latitude(const std::string& name) { return has_word(name, {"latitude", "lat", "intptlat"}); }

/// How many of this rank's units have two rows at one time.
std::size_t units_with_tied_times(const Rows& rows) {
  std::size_t tied = 0;
  std::vector<double> times;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    times.assign(rows.time.data() + rows.first(unit), rows.time.data() + rows.first(unit + 1));
    if (!std::ranges::is_sorted(times)) std::ranges::sort(times);
    tied += std::ranges::adjacent_find(times) != times.end() ? 1 : 0;
  }
  return tied;
}

class ProblemMaker {
 public:
  ProblemMaker(Frame frame, const ColumnRoles& roles, const Options& options)
      : frame_(std::move(frame)),
        comm_(frame_.comm()),
        options_(options),
        // A user's own loss has a response like the gaussian's.
        input_{{},
               UnitNames(comm_, 0),
               comm_.count(frame_.rows()),
               {},
               {describe_model(options.loss ? "gaussian" : options.model), roles}},
        plan_(frame_.header(), roles, encoder_.model) {}

  Input make(bool keep_empty_units) && {
    if (input_.rows == 0)
      throw InputError(fmt::format("{}: the table has no rows", frame_.header().source()));
    choose_values();
    const std::vector<Local> kept = plan_.response ? usable_rows() : all_rows();
    RowUnits units = find_units(frame_, plan_.unit, keep_empty_units ? nullptr : &kept);
    if (keep_empty_units) {
      read_unit_columns(units);
      units.of_row = take_rows(units.of_row, kept);
    }
    frame_.keep_rows(kept);
    if (!keep_empty_units) read_unit_columns(units);
    read_rows();
    Rows& rows = problem_.rows;
    if (units.grouped || comm_.any(frame_.rows() != units.names.units().owned()))
      group_rows(comm_, units.names.units(), units.of_row, rows);
    if (plan_.category) widen_counts(frame_, problem_.y_names.size(), options_.graph == "chain", rows);
    if (plan_.response && plan_.time) note_tied_times();
    // On a graph, a regression is meant to pool the rows of neighbours.
    if (plan_.response && plan_.unit.empty() && !keep_empty_units && options_.graph.empty() &&
        plan_.coordinates.empty() && !plan_.groups)
      input_.notes.emplace_back(
          "Each row is a unit of its own. If rows belong together, as in a panel, give --unit.");
    input_.names = std::move(units.names);
    return std::move(input_);
  }

 private:
  void choose_values() {
    if (plan_.candidates) plan_.values = choose_measurements(frame_, *plan_.candidates, input_.notes);
    if (plan_.values.size() > kMostCoefficients) {
      throw InputError(fmt::format("{}: the columns to fit are over the limit of {} coefficients per unit",
                                   frame_.header().source(), kMostCoefficients));
    }
  }

  [[nodiscard]] std::vector<Local> rows_but(const std::vector<bool>& is_dropped) const {
    std::vector<Local> kept;
    kept.reserve(frame_.rows());
    for (Local row = 0; row < frame_.rows(); ++row) {
      if (!is_dropped[row]) kept.push_back(row);
    }
    return kept;
  }

  /// Only a regression drops rows.
  [[nodiscard]] std::vector<Local> all_rows() const {
    for (const std::size_t column : plan_.needed_by_rows())
      frame_.require_filled(column, "every row needs one");
    if (encoder_.model.outcome == Outcome::categories) {
      for (const std::size_t column : plan_.count ? ColumnPlan::Columns{*plan_.count} : plan_.values)
        frame_.require_filled(column, "write 0 for a count of none");
    }
    return rows_but(std::vector<bool>(frame_.rows()));
  }

  /// All but those that lack a value, and those without exposure or events, which say nothing.
  std::vector<Local> usable_rows() {
    const ColumnPlan::Columns needed = plan_.needed_by_rows();
    std::vector<bool> is_dropped = frame_.lack_any(needed);
    const auto dropped = [&] { return comm_.count(std::count(is_dropped.begin(), is_dropped.end(), true)); };
    const Global incomplete = dropped();
    for (std::size_t k = 0; incomplete == input_.rows && k < needed.size(); ++k)
      frame_.require_filled(needed[k], "every row of the table lacks some value, so none is left to fit");
    if (incomplete > 0) input_.notes.push_back(note_on_dropped_rows(incomplete));
    if (!plan_.exposure || !plan_.response || !encoder_.roles.event.empty()) return rows_but(is_dropped);

    const std::vector<double>& exposures = frame_.numbers(*plan_.exposure);
    const std::vector<double>& counts = frame_.numbers(*plan_.response);
    for (std::size_t row = 0; row < frame_.rows(); ++row) {
      if (exposures[row] == 0 && counts[row] == 0) is_dropped[row] = true;
    }
    const Global unexposed = dropped() - incomplete;
    if (incomplete + unexposed == input_.rows) frame_.refuse(*plan_.exposure, "no row has any exposure");
    if (unexposed > 0)
      input_.notes.push_back(fmt::format("Dropped {} row(s) with no exposure and no events.", unexposed));
    return rows_but(is_dropped);
  }

  /// Two coordinates that are named as longitude and latitude, and could be degrees, are put in that order.
  void find_sphere() {
    ColumnPlan::Columns columns = plan_.coordinates;
    if (columns.size() != 2) return;
    if (!is_longitude(frame_.name(columns[0]))) std::swap(columns[0], columns[1]);
    if (!is_longitude(frame_.name(columns[0])) || !is_latitude(frame_.name(columns[1]))) return;
    const std::vector<double>& longitudes = frame_.numbers(columns[0]);
    const std::vector<double>& latitudes = frame_.numbers(columns[1]);
    encoder_.on_sphere = problem_.on_sphere =
        comm_.all(std::ranges::equal(longitudes, latitudes, is_on_globe));
    const std::vector<std::string> names{frame_.name(columns[0]), frame_.name(columns[1])};
    input_.notes.push_back(fmt::format("{} and {} {}.", in_quotes(names[0]), in_quotes(names[1]),
                                       encoder_.on_sphere
                                           ? "are degrees, so distances are on the sphere"
                                           : "are out of range for degrees, so distances are in the plane"));
    if (!encoder_.on_sphere) return;
    plan_.coordinates = columns;
    encoder_.roles.coordinates = names;
  }

  void read_unit_columns(const RowUnits& units) {
    if (!plan_.coordinates.empty()) {
      find_sphere();
      problem_.coordinates = read_coordinates(frame_, plan_.coordinates, units, encoder_.on_sphere);
    }
    if (!plan_.membership.empty()) {
      for (const std::size_t column : plan_.membership)
        frame_.require_filled(column, "--membership needs it");
      encoder_.membership = fit_terms(frame_, plan_.membership_terms, false);
      problem_.membership = read_membership(frame_, encoder_.membership, plan_.membership, units);
      problem_.membership_names = term_names(encoder_.membership);
    }
    if (plan_.total) problem_.totals = read_totals(frame_, *plan_.total, units, input_.notes);
    if (plan_.groups) problem_.groups = read_groups(frame_, *plan_.groups, units, &input_.notes);
    if (plan_.truth) problem_.truth = read_groups(frame_, *plan_.truth, units, nullptr);
    if (!plan_.graph_key || plan_.unit == ColumnPlan::Columns{*plan_.graph_key}) return;
    RowUnits areas = find_units(frame_, {*plan_.graph_key}, nullptr);
    if (comm_.any(areas.of_row != units.of_row))
      frame_.refuse(
          *plan_.graph_key,
          "the graph's ids come from it, but it does not give each unit one of its own; see --unit");
    input_.graph_names = std::move(areas.names);
  }

  void read_rows() {
    encoder_.fit(frame_, plan_, options_, input_.notes);
    Rows& rows = problem_.rows = encoder_.rows(frame_, plan_);
    problem_.y_names = encoder_.outcomes;
    problem_.x_names = term_names(encoder_.varying);
    problem_.z_names = term_names(encoder_.shared);
    if (plan_.offset && encoder_.model.has_log_link && !plan_.exposure) {
      if (const std::string cause = objection_to_offset(comm_, rows.y.values(), rows.offset); !cause.empty())
        frame_.refuse(*plan_.offset,
                      cause + "; for a population or a time at risk, give --exposure in place of --offset");
    }
    if (!plan_.time) return;
    Times times = read_times(frame_, *plan_.time, options_);
    rows.time = std::move(times.of_row);
    input_.time_text = std::move(times.text);
    if (times.guessed_order.size() < 2 || !(plan_.response || options_.graph == "chain")) return;
    input_.notes.push_back(
        fmt::format("The times in {} are neither numbers nor dates, so they are taken in the order of their "
                    "first rows: {}.",
                    in_quotes(frame_.name(*plan_.time)), quoted_list(times.guessed_order)));
  }

  void note_tied_times() {
    const Global tied = comm_.count(units_with_tied_times(problem_.rows));
    if (tied == 0) return;
    input_.notes.push_back(
        fmt::format("{} unit(s) have two rows at the same time. If those belong to different units, add a "
                    "column to --unit.",
                    tied));
  }

  Frame frame_;
  Communicator comm_;
  const Options& options_;
  Input input_;
  Problem& problem_ = input_.problem;
  Encoder& encoder_ = input_.encoder;
  ColumnPlan plan_;
};

}  // namespace

Input make_problem(Frame frame, const ColumnRoles& roles, const Options& options, bool has_edges) {
  return ProblemMaker(std::move(frame), roles, options).make(has_edges || options.graph.starts_with("grid"));
}

}  // namespace pairfuse
