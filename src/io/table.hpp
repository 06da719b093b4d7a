#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/dialect.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Many short texts, stored end to end.
class Cells {
 public:
  void push_back(std::string_view cell) {
    letters_ += cell;
    ends_.push_back(letters_.size());
  }
  [[nodiscard]] std::size_t size() const { return ends_.size() - 1; }
  std::string_view operator[](std::size_t row) const {
    return {letters_.data() + ends_[row], ends_[row + 1] - ends_[row]};
  }

 private:
  std::string letters_;
  std::vector<std::size_t> ends_{0};
};

/// A text table, of which each rank holds a run of rows. Errors are InputError, on all ranks together.
class Table {
 public:
  /// Collective. Reads the layout only. `wanted` are names that the header should have.
  Table(Communicator comm, std::string path, const TextFormat& format,
        const std::vector<std::string>& wanted);

  /// The column of this name, in any letter case. `option` is what asked for it.
  [[nodiscard]] std::size_t find(const std::string& name, std::string_view option) const;

  /// Collective. Reads the cells of these columns.
  void load(const std::vector<std::size_t>& columns);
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
  [[nodiscard]] const Cells& cells(std::size_t column) const { return cells_[column]; }

  /// This rank's last row, if it begins with a word such as "Total".
  [[nodiscard]] std::optional<std::size_t> row_called_total() const {
    return !lines_.empty() && lines_.back() == total_line_ ? std::optional(rows() - 1) : std::nullopt;
  }

  /// The file, line and column of a cell.
  [[nodiscard]] std::string place(std::size_t row, std::size_t column) const;
  /// Throws on this rank only, naming the cell's place.
  [[noreturn]] void refuse(std::size_t row, std::size_t column, std::string_view cause) const;

 private:
  void read_share(const std::vector<std::size_t>& columns);

  Communicator comm_;
  std::string path_;
  TextFormat format_;
  Dialect dialect_;
  std::vector<Cells> cells_;
  std::vector<std::uint64_t> lines_;
  std::uint64_t total_line_ = 0;
};

}  // namespace pairfuse
