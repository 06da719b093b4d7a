#include "io/hdf5_input.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/buckets.hpp"
#include "base/rows.hpp"
#include "io/column_plan.hpp"
#include "io/edge_input.hpp"
#include "io/hdf5_reader.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"
#include "parallel/memory.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

/// All ranks see the same shapes, so they refuse a wrong one together.
class ProblemFile {
 public:
  ProblemFile(const Communicator& comm, const InputFiles& files, const Options& options)
      : comm_(comm),
        files_(files),
        model_(describe_model(options.model)),
        memory_(total_memory(comm)),
        file_(files.data, comm) {
    const std::vector<std::size_t> shape = file_.shape("y");
    if (shape.empty() || shape[0] == 0) file_.refuse("y", "it has no rows");
    count_ = shape[0];
  }

  Input read(bool with_edges) {
    const Ownership share = Ownership::even(comm_, static_cast<Global>(count_));
    Problem problem;
    read_rows(share, problem.rows);
    Input input{std::move(problem), UnitNames(comm_, share.owned()), share.total(), {}, {}};
    const bool has_edges = with_edges && file_.has("edges");
    // A unit that has lost all its rows stays if the edges or a dataset of groups count on it.
    find_units(
        share,
        has_edges || !files_.edges.empty() || !files_.roles.groups.empty() || !files_.roles.truth.empty(),
        input);
    if (!files_.roles.groups.empty())
      input.problem.groups = integer_column(files_.roles.groups, input.names.units());
    if (!files_.roles.truth.empty())
      input.problem.truth = integer_column(files_.roles.truth, input.names.units());
    if (has_edges) read_edges(input);
    return input;
  }

 private:
  /// The number of columns, after checking the shape.
  std::size_t width(const std::string& name, std::size_t rows, std::size_t most_columns) const {
    const std::vector<std::size_t> shape = file_.shape(name);
    const std::size_t columns = shape.size() == 2 ? shape[1] : 1;
    if (shape.empty() || shape.size() > 2 || shape[0] != rows || columns > most_columns) {
      const std::vector<std::size_t> y_shape = file_.shape("y");
      const bool transposed = (shape.size() == 2 && shape[1] == rows) ||
                              (!shape.empty() && y_shape.size() == 2 && shape[0] == y_shape[1]);
      file_.refuse(name,
                   fmt::format("its shape is [{}], but it should have {} rows and at most {} column(s){}",
                               fmt::join(shape, ", "), rows, most_columns,
                               transposed ? "; R writes matrices transposed, so save t(x)" : ""));
    }
    if (8 * static_cast<double>(rows) * static_cast<double>(columns) > memory_)
      file_.refuse(name, "it is larger than this job's memory");
    return columns;
  }

  Matrix matrix(const std::string& name, const Ownership& share, std::size_t most_columns) const {
    if (!file_.has(name)) return {share.owned(), 0};
    const std::size_t columns = width(name, share.total(), most_columns);
    return {share.owned(), columns, file_.numbers(name, share.first(), share.owned())};
  }

  std::vector<Global> integer_column(const std::string& name, const Ownership& share) const {
    if (width(name, share.total(), 1) == 0) file_.refuse(name, "it has no column");
    return file_.integers(name, share.first(), share.owned());
  }

  void read_rows(const Ownership& share, Rows& rows) const {
    const bool regression = model_.outcome == Outcome::response;
    rows.y = matrix("y", share, regression ? 1 : kMostCoefficients);
    rows.time = std::move(matrix("time", share, 1).values());
    if (regression) {
      rows.x = matrix("x", share, kMostRegressionTerms);
      rows.z = matrix("z", share, kMostRegressionTerms);
      rows.offset = std::move(matrix("offset", share, 1).values());
      rows.trials = std::move(matrix("trials", share, 1).values());
    }
    rows.weights = std::move(matrix("row_weights", share, 1).values());
    comm_.together([&] { check_outcomes(share, rows); });
  }

  void check_outcomes(const Ownership& share, const Rows& rows) const {
    for (std::size_t row = 0; row < share.owned(); ++row) {
      for (std::size_t k = 0; k < rows.y.columns(); ++k) {
        const double y = rows.y[row][k];
        const std::string_view cause =
            std::isinf(y) ? "a value must be finite" : model_.objection(y, value_or(rows.trials, row, 1));
        if (!cause.empty())
          file_.refuse("y",
                       fmt::format("row {}, column {}: {}, but this is {}", share.global(row), k, cause, y));
      }
    }
  }

  /// A regression drops the rows that lack a value.
  std::vector<Local> complete_rows(Rows& rows) const {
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

  void find_units(const Ownership& share, bool keep_empty_units, Input& input) const {
    Rows& rows = input.problem.rows;
    const std::vector<Local> kept = complete_rows(rows);
    const Global dropped = comm_.count(share.owned() - kept.size());
    if (dropped == share.total()) file_.refuse("y", "every row lacks some value, so none is left to fit");
    if (dropped == 0 && !file_.has("unit")) return;
    if (dropped > 0) {
      input.notes.push_back(note_on_dropped_rows(dropped));
      reorder_rows(rows, kept);
    }
    std::vector<Global> units;
    if (file_.has("unit")) {
      units = integer_column("unit", share);
    } else {
      units.resize(share.owned());
      std::iota(units.begin(), units.end(), share.first());
    }
    if (dropped > 0 && !keep_empty_units) units = take_rows(units, kept);
    if (file_.has("unit") || !keep_empty_units) {
      std::vector<Global> numbers;
      input.names = UnitNames(comm_, distinct_names(units), numbers);
      units = take_rows(numbers, units);
    }
    if (dropped > 0 && keep_empty_units) units = take_rows(units, kept);
    group_rows(comm_, input.names.units(), units, rows);
  }

  void read_edges(Input& input) const {
    const std::vector<std::size_t> shape = file_.shape("edges");
    const std::size_t count = shape.empty() ? 1 : shape[0];
    if (count > 0 && (shape.size() != 2 || shape[1] != 2)) {
      file_.refuse("edges",
                   fmt::format("its shape is [{}], but it should be [edges, 2]{}", fmt::join(shape, ", "),
                               count == 2 ? "; R writes matrices transposed, so save t(x)" : ""));
    }
    require_room(comm_, static_cast<double>(count), 1);
    const Ownership share = Ownership::even(comm_, static_cast<Global>(count));
    const bool weighted = count > 0 && file_.has("weights") && width("weights", count, 1) == 1;
    std::vector<Edge> edges;
    comm_.together([&] { edges.resize(share.owned()); });
    in_batches(comm_, edges.size(), batch_of("edges"), [&](std::size_t first, std::size_t length) {
      read_ends(input.names, share.global(first), std::span(edges).subspan(first, length));
    });
    in_batches(comm_, weighted ? edges.size() : 0, batch_of("weights"),
               [&](std::size_t first, std::size_t length) {
                 read_weights(share.global(first), std::span(edges).subspan(first, length));
               });
    const auto describe = [&](std::size_t row, const Edge& edge) {
      const Global id =
          Hdf5Reader(files_.data)
              .integers("edges", share.global(row), 1)[edge.from == UnitNames::kUnknown ? 0 : 1];
      return StrayEnd{std::to_string(id),
                      fmt::format("{}, dataset /edges, row {}", files_.data, share.global(row))};
    };
    settle_unknown_ends(comm_, files_, std::move(edges), describe, input);
  }

  /// Batches keep the edges in memory once. R compresses a dataset as one chunk, which a smaller batch would
  /// expand again and again.
  [[nodiscard]] std::size_t batch_of(const std::string& name) const {
    return std::max<std::size_t>(1 << 17, file_.chunk_rows(name));
  }

  void read_ends(const UnitNames& names, std::size_t first, std::span<Edge> edges) const {
    std::vector<Global> ends = file_.integers("edges", first, edges.size());
    if (names.are_numbers()) {
      for (Global& end : ends) end = end >= 0 && end < names.units().total() ? end : UnitNames::kUnknown;
    } else {
      ends = names.find(as_texts(ends));
    }
    for (std::size_t k = 0; k < edges.size(); ++k) edges[k] = {ends[2 * k], ends[2 * k + 1]};
  }

  void read_weights(std::size_t first, std::span<Edge> edges) const {
    const std::vector<double> weights = file_.numbers("weights", first, edges.size());
    comm_.together([&] {
      for (std::size_t k = 0; k < weights.size(); ++k) {
        edges[k].weight = weights[k];
        if (weights[k] >= 0 && std::isfinite(weights[k])) continue;
        file_.refuse("weights",
                     fmt::format("row {}: a weight must be finite and not negative, but this is {}",
                                 first + k, weights[k]));
      }
    });
  }

  const Communicator& comm_;
  const InputFiles& files_;
  const ModelInfo& model_;
  double memory_;
  Hdf5Reader file_;
  std::size_t count_ = 0;
};

}  // namespace

Input read_hdf5_input(const Communicator& comm, const InputFiles& files, const Options& options) {
  ColumnRoles others = files.roles;
  others.groups.clear();
  others.truth.clear();
  if (const std::vector<std::string> names = ColumnPlan::names_in(others); !names.empty()) {
    throw InputError(fmt::format(
        "{}: an HDF5 file has no column {} to name; its datasets have fixed names (docs/files.md)",
        files.data, names[0]));
  }
  return ProblemFile(comm, files, options).read(options.graph.empty() && files.edges.empty());
}

}  // namespace pairfuse
