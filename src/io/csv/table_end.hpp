#pragma once

#include "io/csv/records.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Finds where a table's rows end and its footnotes, or its padding, begin. Each rank shows it its own
/// records.
class TableEnd {
 public:
  TableEnd(std::string path, std::size_t width) : path_(std::move(path)), width_(width) {}

  /// Whether the record has the table's shape. Throws InputError once one that has not is known to be among
  /// the rows.
  bool see(const Record& record);
  /// For a rank that counted lines from the start of its share.
  void shift_lines(std::uint64_t lines);

  struct Cut {
    std::uint64_t line;  ///< The first that is no row.
    bool has_footnotes;
    Global empty_rows;  ///< Above that line.
  };
  /// Collective. Throws InputError if a record of the wrong shape is no footnote.
  [[nodiscard]] Cut settle(const Communicator& comm) const;

 private:
  [[noreturn]] void refuse_misfit() const;

  std::string path_;
  std::size_t width_;
  // Lines, or 0 for none.
  std::uint64_t last_row_ = 0;     // With the table's shape and more than a first cell.
  std::uint64_t last_filled_ = 0;  // With any cell.
  std::uint64_t first_note_ = 0;   // After `last_row_`.
  std::uint64_t first_misfit_ = 0;
  std::size_t misfit_fields_ = 0;
  std::vector<std::uint64_t> empty_rows_;
};

}  // namespace pairfuse
