#include "io/csv/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/spelling.hpp"
#include "io/csv/text_numbering.hpp"
#include "pairfuse/error.hpp"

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

double number_at(const Table& table, std::size_t row, std::size_t column, char decimal_mark) {
  const std::string_view cell = table.cells(column)[row];
  if (is_missing(cell)) return std::nan("");
  const std::optional<double> value = shown_number(cell, decimal_mark);
  if (!value) {
    table.refuse(
        row, column,
        fmt::format("{} is not a number{}", in_quotes(cell),
                    looks_numeric(cell)
                        ? fmt::format(" with the decimal mark '{}' that the other cells have", decimal_mark)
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

/// As labels of their own, 'North' and 'north.' would split a level unnoticed. Short codes such as Aa and AA
/// may differ so.
void refuse_two_spellings(const Table& table, std::size_t column, const Labels& labels) {
  std::unordered_map<std::string, Local> first_spelling;
  for (Local label = 0; label < labels.names.size(); ++label) {
    const std::string& name = labels.names[label];
    if (name.size() <= 2 || truth_value(name)) continue;
    const auto [first, is_new] =
        first_spelling.try_emplace(caseless(name.substr(0, name.find_last_not_of('.') + 1)), label);
    if (is_new) continue;
    refuse_label(table, column, labels, label,
                 fmt::format("{} is {} in an earlier row; spell them alike or, if they differ, rename one",
                             in_quotes(name), in_quotes(labels.names[first->second])));
  }
}

}  // namespace

DistinctCells distinct_cells(const Texts& cells) {
  TextNumbering numbering;
  std::vector<Local> of_row = numbering.add(cells);
  return {std::move(numbering).texts(), std::move(of_row)};
}

Labels read_labels(const Table& table, std::size_t column, std::size_t most, std::string_view role) {
  const Communicator& comm = table.comm();
  const auto require_few = [&](std::size_t count) {
    if (!comm.any(count > most)) return;
    throw InputError(fmt::format("{}, column {}: it has more than {} different values, the limit for {}",
                                 table.path(), in_quotes(table.names()[column]), most, role));
  };
  const DistinctCells mine = distinct_cells(table.cells(column));
  require_few(mine.names.size());
  TextNumbering numbering;
  numbering.add(Texts(comm.gather_all(mine.names.strings())));
  require_few(numbering.size());
  Labels all{{}, take_rows(numbering.find(mine.names), mine.of_row)};
  all.names = std::move(numbering).texts().strings();
  refuse_two_spellings(table, column, all);
  return all;
}

void refuse_label(const Table& table, std::size_t column, const Labels& labels, Local label,
                  std::string_view cause) {
  const auto first = std::ranges::find(labels.of_row, label);
  table.comm().together([&] {
    if (first != labels.of_row.end()) table.refuse(first - labels.of_row.begin(), column, cause);
  });
}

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

void settle_decimal_mark(Table& table, std::vector<std::size_t> columns) {
  if (table.format().decimal_mark != 0) return;
  std::erase_if(columns, [&](std::size_t column) { return !is_numeric(table, column); });
  table.set_decimal_mark(find_decimal_mark(table, columns));
}

std::vector<std::vector<double>> read_numbers(const Table& table, const std::vector<std::size_t>& columns) {
  std::vector<std::vector<double>> numbers(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) numbers[k] = table.take_plain_numbers(columns[k]);
  const char decimal_mark = table.format().decimal_mark;
  const auto is_read = [&](double plain) { return decimal_mark == '.' && std::isfinite(plain); };
  std::vector<std::size_t> unread;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (!std::ranges::all_of(numbers[k], is_read)) unread.push_back(k);
  }
  // Row by row, so that the first bad cell is named on any number of ranks.
  table.comm().together([&] {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (const std::size_t k : unread) {
        if (!is_read(numbers[k][row])) numbers[k][row] = number_at(table, row, columns[k], decimal_mark);
      }
    }
  });
  refuse_totals(table, columns, numbers);
  return numbers;
}

void require_filled(const Table& table, std::size_t column, std::string_view why) {
  table.comm().together([&] {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (is_missing(table.cells(column)[row]))
        table.refuse(row, column, fmt::format("the value is missing; {}", why));
    }
  });
}

}  // namespace pairfuse
