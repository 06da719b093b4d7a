#include "io/hdf5/hdf5_input.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "base/buckets.hpp"
#include "base/rows.hpp"
#include "frame/column_plan.hpp"
#include "frame/offsets.hpp"
#include "frame/response.hpp"
#include "io/hdf5/hdf5_edges.hpp"
#include "io/hdf5/hdf5_reader.hpp"
#include "io/hdf5/shapes.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"
#include "parallel/memory.hpp"
#include "parallel/route.hpp"
#include "parallel/send_units.hpp"

namespace pairfuse {
namespace {

std::size_t count_rows(const Hdf5Reader& file) {
  const std::vector<std::size_t> shape = file.shape("y");
  if (shape.empty() || shape[0] == 0) file.refuse("y", "it has no rows");
  return shape[0];
}

/// Where rows go, so that those of a unit are together on its rank, in their order.
struct Destinations {
  /// Collective.
  Destinations(const Communicator& comm, const Ownership& units, std::vector<Global> unit_of_row)
      : ranks(unit_of_row.size()) {
    std::ranges::transform(unit_of_row, ranks.begin(), [&](Global unit) { return units.owner(unit); });
    const Route route(comm, ranks);
    unit_of_row = route.forward(std::move(unit_of_row));
    const Buckets by_unit(unit_of_row.size(), units.owned(),
                          [&](std::size_t row) { return units.local(unit_of_row[row]); });
    starts.assign(by_unit.starts().begin(), by_unit.starts().end());
    places.resize(unit_of_row.size());
    for (Local place = 0; place < places.size(); ++place) places[by_unit.order()[place]] = place;
    places = route.backward(std::move(places));
  }

  std::vector<int> ranks;
  std::vector<Local> places;
  std::vector<std::size_t> starts;  ///< Of this rank's units.
};

/// All ranks see the same shapes, so they refuse a wrong one together.
class ProblemFile {
 public:
  ProblemFile(const Communicator& comm, const InputFiles& files, const Options& options)
      : comm_(comm),
        files_(files),
        model_(describe_model(options.model)),
        memory_(total_memory(comm)),
        file_(files.data, comm),
        share_(Ownership::even(comm, static_cast<Global>(count_rows(file_)))) {}

  Input read(bool with_edges, bool on_grid) {
    Input input{{}, UnitNames(comm_, share_.owned()), share_.total()};
    const bool has_edges = with_edges && file_.has("edges");
    // A unit that has lost all its rows stays if the edges or a dataset of groups count on it.
    const bool has_membership = file_.has("membership");
    read_units(has_edges || has_membership || on_grid || !files_.edges.empty() ||
                   !files_.roles.groups.empty() || !files_.roles.truth.empty() || !files_.roles.total.empty(),
               input);
    if (has_membership)
      input.problem.membership = unit_matrix("membership", input.names.units(), kMostRegressionTerms);
    if (!files_.roles.total.empty())
      input.problem.totals = unit_matrix(files_.roles.total, input.names.units(), 1);
    if (!files_.roles.groups.empty())
      input.problem.groups = integer_column(files_.roles.groups, input.names.units());
    if (!files_.roles.truth.empty())
      input.problem.truth = integer_column(files_.roles.truth, input.names.units());
    if (has_edges) read_hdf5_edges(comm_, files_, file_, input);
    describe(input);
    return input;
  }

 private:
  /// The columns get the names that a table of new rows must give them.
  void describe(Input& input) const {
    Problem& problem = input.problem;
    Encoder& encoder = input.encoder = {model_, files_.roles};
    const auto name_columns = [](const Matrix& matrix, char letter, Terms& terms) {
      for (std::size_t k = 0; k < matrix.columns(); ++k) terms.push_back({fmt::format("{}{}", letter, k)});
      return term_names(terms);
    };
    problem.x_names = name_columns(problem.rows.x, 'x', encoder.varying);
    problem.z_names = name_columns(problem.rows.z, 'z', encoder.shared);
    problem.membership_names = name_columns(problem.membership, 'm', encoder.membership);
    if (!comm_.any(!problem.rows.offset.empty())) return;
    encoder.roles.offset = "offset";
    const std::string cause =
        model_.has_log_link ? objection_to_offset(comm_, problem.rows.y.values(), problem.rows.offset) : "";
    if (!cause.empty())
      file_.refuse("offset", cause + "; save the logarithm of the exposure, or give a table with --exposure");
  }

  std::size_t width(const std::string& name, std::size_t rows, std::size_t most_columns) const {
    return checked_width(file_, name, rows, most_columns, memory_);
  }

  std::vector<Global> integer_column(const std::string& name, const Ownership& share) const {
    if (width(name, share.total(), 1) == 0) file_.refuse(name, "it has no column");
    return file_.integers(name, share.first(), share.owned());
  }

  Matrix unit_matrix(const std::string& name, const Ownership& units, std::size_t most_columns) const {
    const std::size_t columns = width(name, units.total(), most_columns);
    return {units.owned(), columns, file_.numbers(name, units.first(), units.owned())};
  }

  /// A run of the rows of this rank's share.
  [[nodiscard]] Rows read_rows(std::size_t first, std::size_t count) const {
    const auto matrix = [&](const std::string& name, std::size_t most_columns) -> Matrix {
      if (!file_.has(name)) return {count, 0};
      const std::size_t columns = width(name, share_.total(), most_columns);
      return {count, columns, file_.numbers(name, share_.global(first), count)};
    };
    const bool regression = model_.outcome == Outcome::response;
    Rows rows;
    rows.y = matrix("y", regression ? 1 : kMostCoefficients);
    rows.time = std::move(matrix("time", 1).values());
    if (regression) {
      rows.x = matrix("x", kMostRegressionTerms);
      rows.z = matrix("z", kMostRegressionTerms);
      rows.offset = std::move(matrix("offset", 1).values());
      rows.trials = std::move(matrix("trials", 1).values());
      rows.status = std::move(matrix("status", 1).values());
    }
    rows.weights = std::move(matrix("row_weights", 1).values());
    comm_.together([&] { check_outcomes(rows, first); });
    return rows;
  }

  void check_outcomes(const Rows& rows, std::size_t first) const {
    for (std::size_t row = 0; row < rows.y.rows(); ++row) {
      for (std::size_t k = 0; k < rows.y.columns(); ++k) {
        const double y = rows.y[row][k];
        const double trials = value_or(rows.trials, row, 1);
        std::string_view cause = std::isinf(y) ? "a value must be finite" : model_.objection(y, trials);
        if (cause.empty()) cause = fraction_objection(y, trials);
        if (!cause.empty())
          file_.refuse("y", fmt::format("row {}, column {}: {}, but this is {}", share_.global(first + row),
                                        k, cause, y));
      }
    }
  }

  /// A regression drops the rows that lack a value.
  std::vector<Local> complete_rows(const Rows& rows) const {
    std::vector<Local> kept(rows.y.rows());
    std::iota(kept.begin(), kept.end(), 0);
    if (model_.outcome != Outcome::response) return kept;
    const auto drop_from = [&](std::span<const double> values, std::size_t width) {
      std::erase_if(kept, [&](Local row) {
        return std::ranges::any_of(values.subspan(row * width, width),
                                   [](double value) { return std::isnan(value); });
      });
    };
    for_each_field(
        rows, [&](const Matrix& matrix) { drop_from(matrix.values(), matrix.columns()); },
        [&](const std::vector<double>& column) { drop_from(column, column.empty() ? 0 : 1); });
    return kept;
  }

  /// Which rows are dropped is known only once they are read, and bears on the units. The rest are then read
  /// again.
  void read_units(bool keep_empty_units, Input& input) const {
    std::vector<Local> kept;
    if (file_.has("unit")) {
      kept = read_by_unit(std::nullopt, keep_empty_units, input);
    } else {
      input.problem.rows = read_rows(0, share_.owned());
      kept = complete_rows(input.problem.rows);
    }
    const Global dropped = comm_.count(share_.owned() - kept.size());
    if (dropped == share_.total()) file_.refuse("y", "every row lacks some value, so none is left to fit");
    if (dropped == 0) return;
    input.notes.push_back(note_on_dropped_rows(dropped));
    read_by_unit(std::move(kept), keep_empty_units, input);
  }

  /// The unit of each row that is kept.
  std::vector<Global> find_units(const std::optional<std::vector<Local>>& kept, bool keep_empty_units,
                                 UnitNames& names) const {
    std::vector<Global> units = file_.has("unit") ? integer_column("unit", share_) : share_.ids();
    if (kept && !keep_empty_units) units = take_rows(units, *kept);
    if (file_.has("unit") || !keep_empty_units) {
      std::vector<Global> numbers;
      names = UnitNames(comm_, distinct_names(units), numbers);
      for (Global& unit : units) unit = numbers[unit];
    }
    if (kept && keep_empty_units) units = take_rows(units, *kept);
    return units;
  }

  /// Takes all rows, or those that are known to be complete, to their units, and returns the complete ones.
  /// Batches keep the data in memory once.
  std::vector<Local> read_by_unit(const std::optional<std::vector<Local>>& kept, bool keep_empty_units,
                                  Input& input) const {
    Rows& rows = input.problem.rows = {};
    const std::size_t batch_rows = rows_per_batch();
    std::vector<Global> units = find_units(kept, keep_empty_units, input.names);
    Destinations to(comm_, input.names.units(), std::move(units));
    rows.starts = std::move(to.starts);
    std::vector<Local> complete;
    complete.reserve(to.ranks.size());
    std::size_t sent = 0;
    in_batches(comm_, share_.owned(), batch_rows, [&](std::size_t first, std::size_t count) {
      Rows batch = read_rows(first, count);
      const std::vector<Local> whole = complete_rows(batch);
      for (const Local row : whole) complete.push_back(static_cast<Local>(first + row));
      if (kept) reorder_rows(batch, whole);
      const std::size_t begin = std::exchange(sent, sent + batch.y.rows());
      const std::vector<int> ranks(to.ranks.data() + begin, to.ranks.data() + sent);
      const std::vector<Local> places =
          Route(comm_, ranks).forward(std::vector(to.places.data() + begin, to.places.data() + sent));
      batch = send_units(comm_, std::move(batch), ranks);
      comm_.together([&] { place_rows(batch, places, rows); });
    });
    return complete;
  }

  /// This checks the shapes too.
  [[nodiscard]] std::size_t rows_per_batch() const {
    constexpr std::size_t kNumbers = 1 << 19;
    const Rows none = read_rows(0, 0);
    std::size_t rows =
        kNumbers / (none.y.columns() + none.x.columns() + none.z.columns() + kColumnFields.size());
    for (const char* name : {"y", "x", "z", "time", "offset", "trials", "row_weights", "status"})
      rows = std::max(rows, file_.chunk_rows(name));
    return rows;
  }

  const Communicator& comm_;
  const InputFiles& files_;
  const ModelInfo& model_;
  double memory_;
  Hdf5Reader file_;
  Ownership share_;  // Of the file's rows.
};

}  // namespace

Input read_hdf5_input(const Communicator& comm, const InputFiles& files, const Options& options) {
  ColumnRoles others = files.roles;
  others.groups.clear();
  others.truth.clear();
  others.total.clear();
  if (const std::vector<std::string> names = ColumnPlan::names_in(others); !names.empty()) {
    throw InputError(fmt::format(
        "{}: an HDF5 file has no column {} to name; its datasets have fixed names (docs/files.md)",
        files.data, names[0]));
  }
  return ProblemFile(comm, files, options)
      .read(options.graph.empty() && files.edges.empty(), options.graph.starts_with("grid"));
}

}  // namespace pairfuse
