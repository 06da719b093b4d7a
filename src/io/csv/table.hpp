#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/texts.hpp"
#include "io/csv/dialect.hpp"
#include "io/csv/records.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// A text table, of which each rank holds a run of rows. Errors are InputError, on all ranks together.
class Table {
 public:
  /// Collective. Reads the layout only. `wanted` are names that the header should have.
  Table(Communicator comm, std::string path, const TextFormat& format,
        const std::vector<std::string>& wanted);

  /// The column of this name, in any letter case. `option` is what asked for it.
  [[nodiscard]] std::size_t find(const std::string& name, std::string_view option) const;

  /// Whether the first column is the row names that R and pandas write.
  [[nodiscard]] bool has_row_names() const;

  /// Collective. Reads the cells of these columns.
  void load(const std::vector<std::size_t>& columns);
  void set_decimal_mark(char mark) { format_.decimal_mark = mark; }
  /// Keeps the listed rows of this rank.
  void keep_rows(const std::vector<Local>& rows);
  /// Replaces each cell of a column.
  void rewrite(std::size_t column, const std::function<std::string_view(std::string_view)>& change);

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const TextFormat& format() const { return format_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return dialect_.names; }
  [[nodiscard]] std::size_t rows() const { return lines_.size(); }
  [[nodiscard]] const Texts& cells(std::size_t column) const { return cells_[column]; }
  /// A column's cells as `plain_number` reads them, or NaN. They are kept, since finding out whether a column
  /// is numeric is most of reading it.
  [[nodiscard]] const std::vector<double>& plain_numbers(std::size_t column) const;
  /// The same, to keep.
  [[nodiscard]] std::vector<double> take_plain_numbers(std::size_t column) const;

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
  void clear();

  Communicator comm_;
  std::string path_;
  TextFormat format_;
  Dialect dialect_;
  std::vector<Texts> cells_;
  std::vector<std::uint64_t> lines_;
  std::vector<std::uint64_t> total_lines_;
  mutable std::vector<std::vector<double>> plain_numbers_;
};

}  // namespace pairfuse
