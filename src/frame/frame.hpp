#pragma once

#include <functional>
#include <optional>

#include "base/texts.hpp"
#include "frame/header.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// One rank's cells of a column. With neither numbers nor texts, the column is not there to be used.
struct Column {
  /// NaN is a missing value.
  std::optional<std::vector<double>> numbers = {};
  /// Beside numbers, these say how each was written, so that 007 can name a unit.
  std::optional<Texts> texts = {};
  /// Which of the texts are missing values, or empty if none is. As the name of a unit, such a text still
  /// counts.
  std::vector<bool> missing = {};
  /// The order of the texts as a factor's levels, if the caller has one: the first is the reference. Alike on
  /// all ranks.
  std::vector<std::string> levels = {};
  /// The caller's type says that the texts are dates, so that as a covariate they are no factor.
  bool is_date = false;
};

/// This rank's distinct cells in the order of their first rows, and each row's position among them.
struct DistinctCells {
  Texts names;
  std::vector<Local> of_row;
};
DistinctCells distinct_cells(const Texts& cells);

/// Typed columns in memory, of which each rank holds a run of rows. A column has one type on all ranks.
class Frame {
 public:
  /// Says where a cell came from. Unset, messages give the row's number.
  using Place = std::function<std::string(std::size_t row, std::size_t column)>;

  /// Collective. Throws InputError unless there is a column per name, and each has `rows` cells.
  Frame(Communicator comm, Header header, std::vector<Column> columns, std::size_t rows,
        Place place = nullptr);

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const std::string& name(std::size_t column) const { return header_.names()[column]; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] bool is_numeric(std::size_t column) const { return is_numeric_[column]; }
  [[nodiscard]] bool is_date(std::size_t column) const { return columns_[column].is_date; }
  [[nodiscard]] bool is_missing(std::size_t row, std::size_t column) const;
  /// This rank's rows that lack the column's value.
  [[nodiscard]] std::vector<Local> missing_rows(std::size_t column) const;
  /// For each row of this rank, whether it lacks the value of any of these columns.
  [[nodiscard]] std::vector<bool> lack_any(const std::vector<std::size_t>& columns) const;

  /// Collective. Refuses a text that is no number.
  [[nodiscard]] const std::vector<double>& numbers(std::size_t column) const;
  /// Numbers that came without texts get their shortest.
  [[nodiscard]] const Texts& texts(std::size_t column) const;
  [[nodiscard]] const DistinctCells& distinct(std::size_t column) const;
  [[nodiscard]] const std::vector<std::string>& levels(std::size_t column) const {
    return columns_[column].levels;
  }

  /// Keeps the listed rows of this rank.
  void keep_rows(const std::vector<Local>& rows);

  /// Throws InputError on this rank only, naming the cell's place.
  [[noreturn]] void refuse(std::size_t row, std::size_t column, std::string_view cause) const;
  /// Throws InputError, naming the column.
  [[noreturn]] void refuse(std::size_t column, std::string_view cause) const;
  /// Collective. Refuses the first missing cell; `why` completes the message.
  void require_filled(std::size_t column, std::string_view why) const;
  /// Collective. Refuses the first of a column's values for which `objection(value, row)` gives a cause.
  template <class Objection>
  void check(std::size_t column, const std::vector<double>& values, Objection objection) const {
    comm_.together([&] {
      for (std::size_t row = 0; row < rows_; ++row) {
        if (const std::string_view cause = objection(values[row], row); !cause.empty())
          refuse_value(row, column, cause);
      }
    });
  }

 private:
  [[noreturn]] void refuse_value(std::size_t row, std::size_t column, std::string_view cause) const;

  Communicator comm_;
  Header header_;
  mutable std::vector<Column> columns_;  // Each gains its other form when that is first asked for.
  mutable std::map<std::size_t, DistinctCells> distinct_;
  std::vector<bool> is_numeric_;
  std::size_t rows_;
  Place place_;
};

}  // namespace pairfuse
