#include "io/csv/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "io/csv/numbers.hpp"
#include "io/file_kinds.hpp"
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

Dialect read_dialect(const Communicator& comm, const std::string& path, const TextFormat& format,
                     const std::vector<std::string>& wanted) {
  Dialect dialect;
  comm.together([&] {
    TextFile file(path, format.encoding);
    std::string head;
    for (std::size_t lines = 0;
         file.position() < file.size() && lines < kLinesExamined && head.size() < 4 * kLongestLine;) {
      const std::string_view text = file.read(kPiece);
      lines += std::ranges::count(text, '\n');
      head += text;
    }
    // JSON, unlike the other formats, gets this far as text.
    if (head.starts_with('{')) refuse_other_formats(path);
    dialect = find_dialect(path, head, file.position() == file.size(), wanted, format.header);
  });
  return dialect;
}

}  // namespace

Table::Table(const Communicator& comm, const std::string& path, const TextFormat& format,
             const std::vector<std::string>& wanted)
    : Table(read_dialect(comm, path, format, wanted), comm, path, format) {}

Table::Table(Dialect dialect, Communicator comm, std::string path, TextFormat format)
    : comm_(std::move(comm)),
      path_(std::move(path)),
      format_(std::move(format)),
      dialect_(std::move(dialect)),
      header_(path_, dialect_.names),
      end_(path_, names().size()) {
  clear();
}

void Table::clear() {
  cells_.assign(names().size(), {});
  plain_numbers_.assign(names().size(), {});
  lines_.clear();
  total_lines_.clear();
  end_ = TableEnd(path_, names().size());
}

void Table::load(const std::vector<std::size_t>& columns) {
  const std::set<std::size_t> once(columns.begin(), columns.end());
  const std::vector<std::size_t> distinct(once.begin(), once.end());
  if (comm_.size() == 1 || !read_share_alone(distinct)) {
    clear();
    comm_.together([&] { read_share_in_context(distinct); });
  }
  settle_end();
  if (comm_.any(rows() >= kMostRowsPerRank))
    throw InputError(fmt::format("{}: a rank can hold 2^31 rows at most; use more ranks", path_));
}

void Table::settle_end() {
  const TableEnd::Cut cut = end_.settle(comm_);
  empty_rows_ = cut.empty_rows;
  if (cut.has_footnotes)
    notes_.push_back(fmt::format("Skipped the footnotes of {}, from line {} on.", path_, cut.line));
  if (lines_.empty() || lines_.back() < cut.line) return;
  std::vector<Local> kept(std::ranges::lower_bound(lines_, cut.line) - lines_.begin());
  std::iota(kept.begin(), kept.end(), 0);
  for (Texts& cells : cells_) {
    if (cells.size() > 0) cells = cells.take(kept);
  }
  lines_.resize(kept.size());
}

void Table::add_row(const Record& record, const std::vector<std::size_t>& columns) {
  const auto& fields = record.fields;
  if (!end_.see(record) || (record.is_empty() && !keeps_empty_rows_)) return;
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
  parser.pass_empty_rows();
  bool whole = false;
  comm_.together([&] {
    try {
      TextFile file(path_, format_.encoding);
      if (!file.can_seek()) return;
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
  end_.shift_lines(lines.first());
  return comm_.all(whole);
}

/// A rank parses what comes before its share too, and keeps the records that end within it.
void Table::read_share_in_context(const std::vector<std::size_t>& columns) {
  bool keeping = false;
  RecordParser parser(path_, dialect_.delimiter, [&](const Record& record) {
    if (keeping && record.line >= dialect_.first_line) add_row(record, columns);
  });
  parser.pass_empty_rows();
  TextFile file(path_, format_.encoding);
  parse_share(file, share_start(file, comm_.rank(), comm_.size()), parser);
  keeping = true;
  parse_share(file, share_start(file, comm_.rank() + 1, comm_.size()), parser);
  if (comm_.rank() + 1 == comm_.size()) parser.finish();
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

std::vector<double> Table::take_plain_numbers(std::size_t column) {
  std::ignore = plain_numbers(column);
  return std::exchange(plain_numbers_[column], {});
}

Texts Table::take_cells(std::size_t column) {
  plain_numbers_[column] = std::vector<double>();
  return std::exchange(cells_[column], {});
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
