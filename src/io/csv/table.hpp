#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/texts.hpp"
#include "frame/header.hpp"
#include "io/csv/dialect.hpp"
#include "io/csv/records.hpp"
#include "io/csv/table_end.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// A text table, of which each rank holds a run of rows. Errors are InputError, on all ranks together.
class Table {
 public:
  /// Collective. Reads the layout only. `wanted` are names that the header should have.
  Table(const Communicator& comm, const std::string& path, const TextFormat& format,
        const std::vector<std::string>& wanted);
  /// For a format whose layout is known.
  Table(Dialect dialect, Communicator comm, std::string path, TextFormat format);

  /// Before `load`: a row of empty cells is a row, unless it pads the table's end.
  void keep_empty_rows() { keeps_empty_rows_ = true; }
  /// Collective. Reads the cells of these columns.
  void load(const std::vector<std::size_t>& columns);
  /// Replaces each cell of a column.
  void rewrite(std::size_t column, const std::function<std::string_view(std::string_view)>& change);

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const TextFormat& format() const { return format_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return dialect_.names; }
  [[nodiscard]] std::size_t rows() const { return lines_.size(); }
  [[nodiscard]] const Texts& cells(std::size_t column) const { return cells_[column]; }
  /// A column's cells as `plain_number` reads them, or NaN. They are kept, since finding out whether a column
  /// is numeric is most of reading it.
  [[nodiscard]] const std::vector<double>& plain_numbers(std::size_t column) const;
  /// The same, to keep.
  [[nodiscard]] std::vector<double> take_plain_numbers(std::size_t column);
  [[nodiscard]] Texts take_cells(std::size_t column);
  [[nodiscard]] const std::vector<std::uint64_t>& lines() const { return lines_; }
  /// How many rows of empty cells all ranks met, kept or not.
  [[nodiscard]] Global empty_rows() const { return empty_rows_; }
  /// What `load` left out, for the user to see.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  /// This rank's rows that begin with a word such as "Total".
  [[nodiscard]] std::vector<std::size_t> rows_called_total() const;

  /// The file, line and column of a cell.
  [[nodiscard]] std::string place(std::size_t row, std::size_t column) const;
  /// Throws on this rank only, naming the cell's place.
  [[noreturn]] void refuse(std::size_t row, std::size_t column, std::string_view cause) const;

 private:
  void add_row(const Record& record, const std::vector<std::size_t>& columns);
  void parse_share(TextFile& file, std::uint64_t end, RecordParser& parser);
  bool read_share_alone(const std::vector<std::size_t>& columns);
  void read_share_in_context(const std::vector<std::size_t>& columns);
  void settle_end();
  void clear();

  Communicator comm_;
  std::string path_;
  TextFormat format_;
  Dialect dialect_;
  Header header_;
  bool keeps_empty_rows_ = false;
  std::vector<Texts> cells_;
  std::vector<std::uint64_t> lines_;
  std::vector<std::uint64_t> total_lines_;
  TableEnd end_;
  Global empty_rows_ = 0;
  std::vector<std::string> notes_;
  mutable std::vector<std::vector<double>> plain_numbers_;
};

}  // namespace pairfuse
