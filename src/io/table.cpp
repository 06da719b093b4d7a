#include "io/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/buckets.hpp"
#include "base/names.hpp"
#include "io/limits.hpp"
#include "io/records.hpp"
#include "io/text_file.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

bool says_total(std::string_view cell) {
  constexpr std::array<std::string_view, 5> kWords{"total", "total:", "totals", "grand total", "sum"};
  return !cell.empty() && cell[0] >= 'A' && std::ranges::count(kWords, folded(cell)) > 0;
}

}  // namespace

Table::Table(Communicator comm, std::string path, const TextFormat& format,
             const std::vector<std::string>& wanted)
    : comm_(std::move(comm)), path_(std::move(path)), format_(format) {
  comm_.together([&] {
    constexpr std::size_t kPiece = 1 << 16;
    constexpr std::ptrdiff_t kLines = 200;
    TextFile file(path_, format_.encoding);
    std::string head;
    for (std::ptrdiff_t lines = 0;
         file.position() < file.size() && lines < kLines && head.size() < 4 * kLongestLine;) {
      const std::string_view text = file.read(kPiece);
      lines += std::ranges::count(text, '\n');
      head += text;
    }
    dialect_ = find_dialect(path_, head, file.position() == file.size(), wanted, format_.header);
  });
  cells_.resize(names().size());
}

std::size_t Table::find(const std::string& name, std::string_view option) const {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> alike;
  for (std::size_t column = 0; column < names().size(); ++column) {
    if (names()[column] == name) exact.push_back(column);
    if (folded(names()[column]) == folded(name)) alike.push_back(column);
  }
  const std::vector<std::size_t>& found = exact.empty() ? alike : exact;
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

void Table::load(const std::vector<std::size_t>& columns) {
  const std::set<std::size_t> distinct(columns.begin(), columns.end());
  comm_.together([&] { read_share({distinct.begin(), distinct.end()}); });
}

void Table::read_share(const std::vector<std::size_t>& columns) {
  // A rank keeps the records that end in its share of the bytes. It parses what comes before too, since only
  // that tells whether its share begins inside quotes.
  bool keeping = false;
  const std::size_t width = names().size();
  RecordParser parser(path_, dialect_.delimiter, [&](const Record& record) {
    if (!keeping || record.line < dialect_.first_line) return;
    const auto& fields = record.fields;
    const bool surplus =
        fields.size() > width && std::any_of(fields.begin() + static_cast<std::ptrdiff_t>(width),
                                             fields.end(), [](auto field) { return !field.empty(); });
    if (fields.size() < width || surplus) {
      if (fields[0].starts_with('#')) return;
      throw InputError(fmt::format("{}, line {}: the line has {} field(s), but the table has {} columns",
                                   path_, record.line, fields.size(), width));
    }
    for (const std::size_t column : columns) cells_[column].push_back(fields[column]);
    lines_.push_back(record.line);
    if (says_total(fields[0])) total_line_ = record.line;
  });
  TextFile file(path_, format_.encoding);
  const auto feed_up_to = [&](int rank) {
    constexpr std::uint64_t kPiece = 1 << 18;
    const std::uint64_t end = rank == comm_.size() ? file.size() : file.size() / comm_.size() * rank;
    while (file.position() < end) parser.feed(file.read(std::min(kPiece, end - file.position())));
  };
  feed_up_to(comm_.rank());
  keeping = true;
  feed_up_to(comm_.rank() + 1);
  if (comm_.rank() + 1 == comm_.size()) parser.finish();
}

void Table::keep_rows(const std::vector<Local>& rows) {
  if (rows.size() == lines_.size()) return;
  for (Cells& cells : cells_) {
    if (cells.size() == 0) continue;
    Cells kept;
    for (const Local row : rows) kept.push_back(cells[row]);
    cells = std::move(kept);
  }
  lines_ = take_rows(lines_, rows);
}

void Table::rewrite(std::size_t column, const std::function<std::string_view(std::string_view)>& change) {
  Cells changed;
  for (std::size_t row = 0; row < rows(); ++row) changed.push_back(change(cells_[column][row]));
  cells_[column] = std::move(changed);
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
