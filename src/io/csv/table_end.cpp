#include "io/csv/table_end.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "io/csv/numbers.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

constexpr double kNever = 0x1p62;

bool are_empty(std::span<const std::string_view> fields) {
  return std::ranges::all_of(fields, &std::string_view::empty);
}

/// Such a line is a note even if its commas give it the table's shape.
bool is_credit(std::string_view first) {
  return first.starts_with("Source: ") || first.starts_with("Sources: ") || first.starts_with("Note: ") ||
         first.starts_with("Notes: ");
}

/// Another line with the table's shape could be a unit without values, so it takes more to make it a note.
bool reads_as_note(const Record& record, bool fits) {
  constexpr std::array<std::string_view, 12> kOpenings{
      "source:",     "sources:", "note:", "notes:", "footnote", "legend",
      "last update", "*",        "©",     "(1)",    "1/ ",      "```"};
  constexpr std::ptrdiff_t kSpacesInASentence = 7;
  const std::string first = folded(record.fields[0]);
  if (std::ranges::any_of(kOpenings, [&](std::string_view opening) { return first.starts_with(opening); }))
    return true;
  return std::ranges::count(first, ' ') >= (fits ? kSpacesInASentence : 1) &&
         std::ranges::none_of(record.fields, looks_numeric);
}

}  // namespace

bool TableEnd::see(const Record& record) {
  const std::span<const std::string_view> fields = record.fields;
  const bool fits = fields.size() >= width_ && are_empty(fields.subspan(width_));
  if (are_empty(fields)) {
    if (fits) empty_rows_.push_back(record.line);
    return fits;
  }
  if (!fits && fields[0].starts_with('#')) return false;
  last_filled_ = record.line;
  if (fits && (width_ == 1 || !are_empty(fields.subspan(1))) && !is_credit(fields[0])) {
    if (first_misfit_ != 0) refuse_misfit();
    last_row_ = record.line;
    first_note_ = 0;
    return true;
  }
  if (first_note_ == 0 && reads_as_note(record, fits)) first_note_ = record.line;
  if (!fits && first_misfit_ == 0) {
    first_misfit_ = record.line;
    misfit_fields_ = fields.size();
  }
  return fits;
}

void TableEnd::shift_lines(std::uint64_t lines) {
  for (std::uint64_t* line : {&last_row_, &last_filled_, &first_note_, &first_misfit_})
    *line += *line == 0 ? 0 : lines;
  for (std::uint64_t& line : empty_rows_) line += lines;
}

TableEnd::Cut TableEnd::settle(const Communicator& comm) const {
  const auto last_of = [&](std::uint64_t line) {
    return static_cast<std::uint64_t>(comm.max(static_cast<double>(line)));
  };
  const auto empty_above = [&](std::uint64_t line) {
    return comm.count(std::ranges::lower_bound(empty_rows_, line) - empty_rows_.begin());
  };
  const double first_note =
      comm.min(first_note_ > last_of(last_row_) ? static_cast<double>(first_note_) : kNever);
  Cut cut{static_cast<std::uint64_t>(first_note), first_note != kNever, 0};
  comm.together([&] {
    if (first_misfit_ != 0 && first_misfit_ < cut.line) refuse_misfit();
  });
  // One empty row at the end is a row without values, as pandas writes it. More are a spreadsheet's padding.
  const std::uint64_t end = last_of(last_filled_) + 1;
  if (!cut.has_footnotes && empty_above(cut.line) - empty_above(end) > 1) cut.line = end;
  cut.empty_rows = empty_above(cut.line);
  return cut;
}

void TableEnd::refuse_misfit() const {
  throw InputError(fmt::format("{}, line {}: the line has {} field(s), but the table has {} columns", path_,
                               first_misfit_, misfit_fields_, width_));
}

}  // namespace pairfuse
