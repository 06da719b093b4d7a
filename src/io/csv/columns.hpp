#pragma once

#include <string>
#include <vector>

#include "io/csv/table.hpp"

/// A table's columns as numbers or labels. What a column is depends on all its cells, so all calls but
/// `distinct_cells` are collective, and errors reach all ranks.
namespace pairfuse {

/// This rank's distinct cells in the order of their first rows, and each row's position among them.
struct DistinctCells {
  Texts names;
  std::vector<Local> of_row;
};
DistinctCells distinct_cells(const Texts& cells);

struct Labels {
  std::vector<std::string> names;
  std::vector<Local> of_row;
};
/// Distinct cells over all ranks, and alike on all. Refuses more than `most` labels; `role` says what they
/// are for. Also refuses two words that differ only in letter case or a final full stop.
Labels read_labels(const Table& table, std::size_t column, std::size_t most, std::string_view role);

/// Refuses the first row that has this label.
void refuse_label(const Table& table, std::size_t column, const Labels& labels, Local label,
                  std::string_view cause);

/// True if most of the cells that are not missing are numbers.
bool is_numeric(const Table& table, std::size_t column);

/// Finds the table's one decimal mark from those of these columns that are numeric, unless the user gave it.
void settle_decimal_mark(Table& table, std::vector<std::size_t> columns);

/// A column of numbers each, with NaN for a missing cell. The decimal mark must be settled. A cell that is
/// not a finite number is refused, and so is a row of totals.
std::vector<std::vector<double>> read_numbers(const Table& table, const std::vector<std::size_t>& columns);

/// Refuses the first missing cell; `why` completes the message.
void require_filled(const Table& table, std::size_t column, std::string_view why);

}  // namespace pairfuse
