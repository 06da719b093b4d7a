#include "io/csv/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/spelling.hpp"
#include "io/limits.hpp"
#include "pairfuse/error.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {
namespace {

constexpr std::uint64_t kPiece = 1 << 16;

bool says_total(std::string_view cell) {
  constexpr std::array<std::string_view, 5> kWords{"total", "total:", "totals", "grand total", "sum"};
  return std::ranges::any_of(kWords, [&](std::string_view word) {
    return cell.size() == word.size() && (cell[0] | ' ') == word[0] && folded(cell) == word;
  });
}

std::uint64_t share_start(const TextFile& file, int rank, int ranks) {
  return rank == ranks ? file.size() : file.size() / ranks * rank;
}

}  // namespace

Table::Table(Communicator comm, std::string path, const TextFormat& format,
             const std::vector<std::string>& wanted)
    : comm_(std::move(comm)), path_(std::move(path)), format_(format) {
  comm_.together([&] {
    TextFile file(path_, format_.encoding);
    std::string head;
    for (std::size_t lines = 0;
         file.position() < file.size() && lines < kLinesExamined && head.size() < 4 * kLongestLine;) {
      const std::string_view text = file.read(kPiece);
      lines += std::ranges::count(text, '\n');
      head += text;
    }
    dialect_ = find_dialect(path_, head, file.position() == file.size(), wanted, format_.header);
  });
  clear();
}

void Table::clear() {
  cells_.assign(names().size(), {});
  plain_numbers_.assign(names().size(), {});
  lines_.clear();
  total_lines_.clear();
}

std::size_t Table::find(const std::string& name, std::string_view option) const {
  std::vector<std::size_t> found;
  const auto find_all = [&](auto matches) {
    for (std::size_t column = 0; column < names().size(); ++column) {
      if (matches(names()[column])) found.push_back(column);
    }
  };
  find_all([&](const std::string& other) { return other == name; });
  if (found.empty())
    find_all([wanted = caseless(name)](const std::string& other) { return caseless(other) == wanted; });
  if (found.empty()) {
    throw InputError(fmt::format("{}: no column is named {} ({}); {}", path_, in_quotes(name), option,
                                 suggestion(name, names())));
  }
  if (found.size() > 1) {
    throw InputError(fmt::format("{}: columns {} and {} are both named {}", path_, found[0] + 1, found[1] + 1,
                                 in_quotes(name)));
  }
  return found[0];
}

bool Table::has_row_names() const {
  const std::string name = names().empty() ? "" : folded(names()[0]);
  return name.empty() || name == "rownames" || name == "unnamed: 0";
}

void Table::load(const std::vector<std::size_t>& columns) {
  const std::set<std::size_t> once(columns.begin(), columns.end());
  const std::vector<std::size_t> distinct(once.begin(), once.end());
  if (comm_.size() == 1 || !read_share_alone(distinct)) {
    clear();
    comm_.together([&] { read_share_in_context(distinct); });
  }
  if (comm_.any(rows() >= kMostRowsPerRank))
    throw InputError(fmt::format("{}: a rank can hold 2^31 rows at most; use more ranks", path_));
}

void Table::add_row(const Record& record, const std::vector<std::size_t>& columns) {
  const auto& fields = record.fields;
  const std::size_t width = names().size();
  if (fields.size() < width ||
      !std::ranges::all_of(std::span(fields).subspan(width), &std::string_view::empty)) {
    if (fields[0].starts_with('#')) return;
    throw InputError(fmt::format("{}, line {}: the line has {} field(s), but the table has {} columns", path_,
                                 record.line, fields.size(), width));
  }
  for (const std::size_t column : columns) cells_[column].push_back(fields[column]);
  lines_.push_back(record.line);
  if (says_total(fields[0])) total_lines_.push_back(record.line);
}

void Table::parse_share(TextFile& file, std::uint64_t end, RecordParser& parser) {
  const std::uint64_t begin = file.position();
  const auto parse_up_to = [&](std::uint64_t byte) {
    while (file.position() < byte) parser.feed(file.read(std::min(kPiece, byte - file.position())));
  };
  // The first part tells how much room the rest needs, which saves copying the cells as they grow.
  constexpr int kParts = 16;
  constexpr double kRoom = 1.1 * kParts;
  parse_up_to(begin + (end - begin) / kParts);
  for (Texts& cells : cells_) cells.reserve_times(kRoom);
  lines_.reserve(static_cast<std::size_t>(kRoom * static_cast<double>(rows())));
  parse_up_to(end);
}

/// Each rank reads only its own lines, on the guess that they begin with a row. The guess holds if the header
/// is on rank 0 and no rank ends within quotes. False if it fails, and on bad input, whose line is unknown.
bool Table::read_share_alone(const std::vector<std::size_t>& columns) {
  const int rank = comm_.rank();
  RecordParser parser(path_, dialect_.delimiter, [&](const Record& record) {
    if (rank > 0 || record.line >= dialect_.first_line) add_row(record, columns);
  });
  bool whole = false;
  comm_.together([&] {
    try {
      TextFile file(path_, format_.encoding);
      if (!file.is_utf8()) return;
      const std::uint64_t end = file.seek_line(share_start(file, rank + 1, comm_.size()));
      file.seek_line(share_start(file, rank, comm_.size()));
      parse_share(file, end, parser);
      parser.finish();
      whole = rank > 0 || parser.lines() + 1 >= dialect_.first_line;
    } catch (const InputError&) {
      whole = false;
    }
  });
  const Ownership lines(comm_, parser.lines());
  for (auto* numbers : {&lines_, &total_lines_}) {
    for (std::uint64_t& line : *numbers) line += lines.first();
  }
  return comm_.all(whole);
}

/// A rank parses what comes before its share too, and keeps the records that end within it.
void Table::read_share_in_context(const std::vector<std::size_t>& columns) {
  bool keeping = false;
  RecordParser parser(path_, dialect_.delimiter, [&](const Record& record) {
    if (keeping && record.line >= dialect_.first_line) add_row(record, columns);
  });
  TextFile file(path_, format_.encoding);
  parse_share(file, share_start(file, comm_.rank(), comm_.size()), parser);
  keeping = true;
  parse_share(file, share_start(file, comm_.rank() + 1, comm_.size()), parser);
  if (comm_.rank() + 1 == comm_.size()) parser.finish();
}

void Table::keep_rows(const std::vector<Local>& rows) {
  if (rows.size() == lines_.size()) return;
  for (Texts& cells : cells_) {
    if (cells.size() > 0) cells = cells.take(rows);
  }
  plain_numbers_.assign(names().size(), {});
  lines_ = take_rows(lines_, rows);
}

void Table::rewrite(std::size_t column, const std::function<std::string_view(std::string_view)>& change) {
  Texts changed;
  for (std::size_t row = 0; row < rows(); ++row) changed.push_back(change(cells_[column][row]));
  cells_[column] = std::move(changed);
  plain_numbers_[column].clear();
}

const std::vector<double>& Table::plain_numbers(std::size_t column) const {
  std::vector<double>& numbers = plain_numbers_[column];
  numbers.reserve(rows());
  for (std::size_t row = numbers.size(); row < rows(); ++row) {
    const std::string_view cell = cells_[column][row];
    const double value = short_decimal(cell, '.');
    numbers.push_back(std::isnan(value) ? plain_number(cell).value_or(value) : value);
  }
  return numbers;
}

std::vector<double> Table::take_plain_numbers(std::size_t column) const {
  std::ignore = plain_numbers(column);
  return std::exchange(plain_numbers_[column], {});
}

std::vector<std::size_t> Table::rows_called_total() const {
  std::vector<std::size_t> rows;
  for (const std::uint64_t line : total_lines_) {
    const auto kept = std::ranges::lower_bound(lines_, line);
    if (kept != lines_.end() && *kept == line) rows.push_back(kept - lines_.begin());
  }
  return rows;
}

std::string Table::place(std::size_t row, std::size_t column) const {
  const bool named = dialect_.has_header && !names()[column].empty();
  return fmt::format("{}, line {}, column {}", path_, lines_[row],
                     named ? in_quotes(names()[column]) : std::to_string(column + 1));
}

void Table::refuse(std::size_t row, std::size_t column, std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", place(row, column), cause));
}

}  // namespace pairfuse
