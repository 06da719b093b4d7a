#include "io/csv/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/names.hpp"
#include "io/csv/numbers.hpp"

namespace pairfuse {
namespace {

/// Counts of cells, by what they say about the decimal mark.
enum Evidence { kPoint, kComma, kEitherWithPoint, kEitherWithComma, kUnmarked, kEvidenceKinds };

Evidence evidence_of(std::string_view cell) {
  const std::size_t mark = cell.find_first_of(".,");
  if (mark == std::string_view::npos || is_missing(cell)) return kUnmarked;
  // Only a mark with three digits after it can group thousands.
  const bool could_group =
      mark + 4 <= cell.size() && (cell.size() == mark + 4 || cell[mark + 4] < '0' || cell[mark + 4] > '9');
  if (!could_group && cell[mark] == '.') return kPoint;
  const bool with_point = shown_number(cell, '.').has_value();
  const bool with_comma = shown_number(cell, ',').has_value();
  if (with_point && with_comma) return cell[mark] == '.' ? kEitherWithPoint : kEitherWithComma;
  if (with_comma) return kComma;
  return with_point ? kPoint : kUnmarked;
}

char find_decimal_mark(const Table& table, const std::vector<std::size_t>& columns) {
  const char delimiter = table.dialect().delimiter;
  bool all_plain = delimiter != ';';
  for (std::size_t k = 0; all_plain && k < columns.size(); ++k) {
    const std::vector<double>& plain = table.plain_numbers(columns[k]);
    for (std::size_t row = 0; all_plain && row < table.rows(); ++row)
      all_plain = !std::isnan(plain[row]) || is_missing(table.cells(columns[k])[row]);
  }
  if (table.comm().all(all_plain)) return '.';

  std::array<Global, kEvidenceKinds> counts{};
  for (const std::size_t column : columns) {
    for (std::size_t row = 0; row < table.rows(); ++row) ++counts[evidence_of(table.cells(column)[row])];
  }
  table.comm().sum(counts);
  if (counts[kPoint] + counts[kComma] > 0) return counts[kComma] > counts[kPoint] ? ',' : '.';
  // Commas between fields rule out decimal commas in practice, and semicolons suggest them.
  const bool unclear = (counts[kEitherWithComma] > 0 && (delimiter != ',' || counts[kUnmarked] == 0)) ||
                       (counts[kEitherWithPoint] > 0 && delimiter == ';');
  table.comm().together([&] {
    for (std::size_t row = 0; unclear && row < table.rows(); ++row) {
      for (const std::size_t column : columns) {
        const std::string_view cell = table.cells(column)[row];
        if (evidence_of(cell) == kUnmarked) continue;
        table.refuse(row, column,
                     fmt::format("{} could have a decimal mark or a thousands separator; say which with "
                                 "--decimal point or --decimal comma",
                                 in_quotes(cell)));
      }
    }
  });
  return '.';
}

double number_at(const Table& table, std::size_t row, std::size_t column, char decimal_mark,
                 const ColumnNeed& need) {
  const std::string_view cell = table.cells(column)[row];
  if (is_missing(cell)) return std::nan("");
  const std::optional<double> value = shown_number(cell, decimal_mark);
  if (!value) {
    table.refuse(
        row, column,
        fmt::format("{} is not a number{}", in_quotes(cell),
                    looks_numeric(cell)
                        ? fmt::format(" with the decimal mark '{}' that the other cells have", decimal_mark)
                    : need.is_term ? fmt::format("; if the cells are labels, write the term as {}",
                                                 in_quotes("factor(" + table.names()[column] + ")"))
                                   : ""));
  }
  if (std::isinf(*value)) table.refuse(row, column, fmt::format("{} is infinite", in_quotes(cell)));
  return *value;
}

/// Refuses a row that is called a total and, in some column, is the sum of the other rows.
void refuse_totals(const Table& table, const std::vector<std::size_t>& columns,
                   const std::vector<std::vector<double>>& numbers) {
  const std::vector<std::size_t> rows = table.rows_called_total();
  if (!table.comm().any(!rows.empty()) || table.comm().count(table.rows()) < 3) return;
  std::vector<double> sums(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    for (const double value : numbers[k]) sums[k] += std::isnan(value) ? 0 : value;
  }
  table.comm().sum(sums);
  table.comm().together([&] {
    constexpr double kRounding = 1e-3;
    for (const std::size_t row : rows) {
      for (std::size_t k = 0; k < columns.size(); ++k) {
        const double total = numbers[k][row];
        if (std::abs(sums[k] - 2 * total) < kRounding * std::abs(total))
          table.refuse(row, columns[k], "this row is the total of the others; delete it");
      }
    }
  });
}

/// True if most of the cells that are not missing are numbers.
bool is_numeric(const Table& table, std::size_t column) {
  const std::vector<double>& plain = table.plain_numbers(column);
  Global lead = 0;
  // On one rank, the count can stop once the remaining cells cannot turn it.
  const bool alone = table.comm().size() == 1;
  for (Global row = 0; row < std::ssize(plain) && !(alone && std::abs(lead) > std::ssize(plain) - row);
       ++row) {
    if (!std::isnan(plain[row])) {
      ++lead;
    } else if (const std::string_view cell = table.cells(column)[row]; !is_missing(cell)) {
      // An accountant's (1.5) is not read, but its column must be refused rather than taken for text.
      const bool bracketed = cell.starts_with('(') && cell.ends_with(')');
      lead += looks_numeric(bracketed ? cell.substr(1, cell.size() - 2) : cell) ? 1 : -1;
    }
  }
  table.comm().sum(std::span(&lead, 1));
  return lead > 0;
}

/// A column of numbers each, with NaN for a missing cell.
std::vector<std::vector<double>> read_numbers(Table& table, const std::vector<std::size_t>& columns,
                                              char decimal_mark, const std::vector<ColumnNeed>& needs) {
  std::vector<std::vector<double>> numbers(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) numbers[k] = table.take_plain_numbers(columns[k]);
  const auto is_read = [&](double plain) { return decimal_mark == '.' && std::isfinite(plain); };
  std::vector<std::size_t> unread;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (!std::ranges::all_of(numbers[k], is_read)) unread.push_back(k);
  }
  // Row by row, so that the first bad cell is named on any number of ranks.
  table.comm().together([&] {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (const std::size_t k : unread) {
        if (!is_read(numbers[k][row]))
          numbers[k][row] = number_at(table, row, columns[k], decimal_mark, needs[columns[k]]);
      }
    }
  });
  refuse_totals(table, columns, numbers);
  return numbers;
}

std::vector<bool> missing_cells(const Texts& cells) {
  std::vector<bool> missing;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (!is_missing(cells[row])) continue;
    missing.resize(cells.size());
    missing[row] = true;
  }
  return missing;
}

}  // namespace

Frame typed_columns(Table& table, const std::vector<ColumnNeed>& needs) {
  std::vector<std::size_t> numeric;
  std::vector<std::size_t> showing_the_mark;
  for (std::size_t column = 0; column < needs.size(); ++column) {
    if (!needs[column].numbers && !needs[column].either) continue;
    const bool has_numbers = is_numeric(table, column);
    if (has_numbers) showing_the_mark.push_back(column);
    if (has_numbers || needs[column].numbers) numeric.push_back(column);
  }
  const char given_mark = table.format().decimal_mark;
  std::vector<std::vector<double>> numbers = read_numbers(
      table, numeric, given_mark != 0 ? given_mark : find_decimal_mark(table, showing_the_mark), needs);
  std::vector<Column> columns(needs.size());
  for (std::size_t k = 0; k < numeric.size(); ++k) columns[numeric[k]].numbers = std::move(numbers[k]);
  for (std::size_t k = 0; k < needs.size(); ++k) {
    if (!needs[k].any()) continue;
    Texts cells = table.take_cells(k);
    Column& column = columns[k];
    if (!column.numbers) column.missing = missing_cells(cells);
    if (!column.numbers || needs[k].texts) column.texts = std::move(cells);
  }
  return {table.comm(), table.header(), std::move(columns), table.rows(),
          [&table](std::size_t row, std::size_t column) { return table.place(row, column); }};
}

Frame load_columns(Table& table, const std::vector<ColumnNeed>& needs) {
  std::vector<std::size_t> columns;
  for (std::size_t k = 0; k < needs.size(); ++k) {
    if (needs[k].any()) columns.push_back(k);
  }
  table.load(columns);
  return typed_columns(table, needs);
}

}  // namespace pairfuse
