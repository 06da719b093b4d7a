#include "io/csv/dialect.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "base/names.hpp"
#include "frame/spelling.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/records.hpp"
#include "io/limits.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

struct Line {
  std::uint64_t number;
  std::vector<std::string> fields;

  [[nodiscard]] std::size_t filled() const { return fields.size() - std::ranges::count(fields, ""); }
  /// The fields up to the last that is filled.
  [[nodiscard]] std::size_t extent() const {
    return fields.rend() - std::find_if_not(fields.rbegin(), fields.rend(),
                                            [](const std::string& field) { return field.empty(); });
  }
};

/// The first lines, as one delimiter splits them.
struct Reading {
  char delimiter = ',';
  std::vector<Line> lines;
  std::size_t width = 0;    // The commonest number of fields.
  std::size_t support = 0;  // The lines that have it.
  std::string failure;      // What ended the reading early.
};

bool is_comment(const Line& line, std::size_t width) {
  const std::string& first = line.fields[0];
  return (first.starts_with('#') || first.starts_with('%')) &&
         (line.fields.size() != width || first.find(' ') == 1 || first.size() == 1);
}

Reading read_with(const std::string& path, std::string_view head, bool whole, char delimiter) {
  Reading reading;
  reading.delimiter = delimiter;
  RecordParser parser(path, delimiter, [&](const Record& record) {
    if (reading.lines.size() < kLinesExamined)
      reading.lines.push_back({record.line, {record.fields.begin(), record.fields.end()}});
  });
  try {
    for (std::size_t piece = 4096; !head.empty() && reading.lines.size() < kLinesExamined; piece *= 2) {
      parser.feed(head.substr(0, piece));
      head.remove_prefix(std::min(piece, head.size()));
    }
    if (whole && head.empty()) parser.finish();
  } catch (const InputError& error) {
    // Quotes may pair up under another delimiter; under the chosen one, reading the table reports this.
    reading.failure = error.what();
  }
  std::map<std::size_t, std::size_t> counts;
  for (const Line& line : reading.lines) {
    if (is_comment(line, 0)) continue;
    // A tie goes to the later lines, since titles come first.
    if (++counts[line.fields.size()] < reading.support) continue;
    reading.width = line.fields.size();
    reading.support = counts[reading.width];
  }
  return reading;
}

/// Whether the commas that split these lines are all decimal marks, or inside the attributes that networkx
/// writes.
bool commas_are_within_fields(const Reading& by_blanks) {
  bool plain = false;  // "Site 1,5" alone is two fields with a comma between them.
  for (const Line& line : by_blanks.lines) {
    if (is_comment(line, 0)) continue;
    std::size_t numbers = 0;
    for (const std::string& field : line.fields) {
      if (field.find(',') == std::string::npos || field.starts_with("{'")) continue;
      if (field.front() == ',' || field.back() == ',' || !looks_numeric(field)) return false;
      ++numbers;
    }
    plain = plain || numbers != 1;
  }
  return plain;
}

Reading best_reading(const std::string& path, std::string_view head, bool whole) {
  Reading best;
  for (const char delimiter : {'\t', ';', ',', ' '}) {
    Reading reading = read_with(path, head, whole, delimiter);
    // Spaces occur within text, so they count only where nothing else splits the lines.
    const bool better =
        best.width <= 1 || (delimiter == ' ' ? best.delimiter == ',' && commas_are_within_fields(reading)
                                             : reading.support > best.support);
    if (best.lines.empty() || (reading.width > 1 && better)) best = std::move(reading);
  }
  return best;
}

bool has_names(const Line& line, const std::vector<std::string>& wanted) {
  if (wanted.empty()) return false;
  std::set<std::string> names;
  for (const std::string& field : line.fields) names.insert(caseless(field));
  return std::ranges::all_of(wanted, [&](const std::string& name) { return names.contains(caseless(name)); });
}

bool is_word(const std::string& cell) { return !is_missing(cell) && !looks_numeric(cell); }

/// Whether the first line names the columns. Unset if it could as well be data.
std::optional<bool> is_header(std::span<const Line> lines) {
  const std::vector<std::string>& first = lines[0].fields;
  const auto any_below = [&](std::size_t column, auto holds) {
    return std::ranges::any_of(lines.subspan(1), [&](const Line& line) {
      return column < line.fields.size() && holds(line.fields[column]);
    });
  };
  std::vector<double> numbers;
  bool words = false;
  bool repeated = false;
  bool fractions_below = false;
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (is_word(first[column])) {
      if (any_below(column, [](const std::string& cell) { return looks_numeric(cell); })) return true;
      words = true;
      repeated =
          repeated || any_below(column, [&](const std::string& cell) { return cell == first[column]; });
    } else if (!is_missing(first[column])) {
      numbers.push_back(plain_number(first[column]).value_or(std::nan("")));
      fractions_below = fractions_below || any_below(column, [](const std::string& cell) {
                          return cell.find_first_of(".,") != std::string::npos;
                        });
    }
  }
  if (repeated) return false;
  if (numbers.empty()) return true;
  // Columns may be named 0, 1, 2 or by years.
  const bool counting =
      numbers.size() >= 2 && numbers[0] == std::floor(numbers[0]) &&
      std::ranges::adjacent_find(numbers, [](double a, double b) { return b != a + 1; }) == numbers.end();
  if (counting && (first[0].empty() || (words && numbers.size() >= 3))) return true;
  if (counting && !words && fractions_below && numbers[0] == 0 &&
      std::ranges::all_of(first, [](const std::string& cell) { return cell.find('.') == std::string::npos; }))
    return true;
  if (words || (counting && numbers.size() >= 3)) return std::nullopt;
  return false;
}

/// NumPy writes its header as a comment, which counts as one if it has the wanted names.
void uncomment_header(Reading& reading, const std::vector<std::string>& wanted) {
  for (Line& line : reading.lines) {
    if (!line.fields[0].starts_with('#') || (line.fields.size() == reading.width && has_names(line, wanted)))
      return;
    Line bare = line;
    bare.fields[0] = trimmed(std::string_view(line.fields[0]).substr(1));
    if (bare.fields[0].empty()) bare.fields.erase(bare.fields.begin());
    if (bare.fields.size() == reading.width && has_names(bare, wanted)) line = std::move(bare);
  }
}

/// The header or, failing that, the first row of data.
std::size_t first_table_line(const Reading& reading, const std::vector<std::string>& wanted) {
  const std::vector<Line>& lines = reading.lines;
  for (std::size_t k = 0; k < lines.size(); ++k) {
    if (lines[k].fields.size() + 1 >= reading.width && has_names(lines[k], wanted) &&
        std::ranges::any_of(lines[k].fields, is_word))
      return k;
  }
  for (std::size_t k = 0; k + 1 < lines.size(); ++k) {
    const Line& line = lines[k];
    const Line& next = lines[k + 1];
    const bool names_a_column = reading.delimiter != ' ' && line.fields[0].size() == 1 &&
                                line.filled() == reading.width && reading.width > 1;
    if (is_comment(line, reading.width) && !names_a_column) continue;
    // Numbers alone are never a title: a first row of the wrong length must be refused, not skipped.
    if (line.filled() > 1 && std::ranges::none_of(line.fields, is_word)) return k;
    // A spreadsheet pads a title with empty cells; R leaves out the name of its column of row names.
    const bool fits = line.fields.size() + 1 >= reading.width && line.extent() <= reading.width;
    const bool lone = reading.width > 1 && line.filled() == 1 && is_word(line.fields[0]);
    // A line as full as the next is the header, even if the first row has no number.
    const bool above_names = is_word(line.fields[0]) && line.filled() < next.filled() &&
                             next.filled() + 1 >= reading.width &&
                             std::ranges::none_of(next.fields, looks_numeric) &&
                             std::ranges::any_of(next.fields.begin() + 1, next.fields.end(), is_word) &&
                             k + 2 < lines.size() && std::ranges::any_of(lines[k + 2].fields, looks_numeric);
    if (fits && !lone && !above_names) return k;
  }
  return lines.size() - 1;
}

/// Unset if neither the caller nor the lines say.
std::optional<bool> has_header_at(const Reading& reading, std::size_t first,
                                  const std::vector<std::string>& wanted) {
  const Line& line = reading.lines[first];
  if (has_names(line, wanted)) return true;
  if (line.fields.size() < reading.width)
    return std::ranges::any_of(line.fields, is_word) ? std::optional(true) : std::nullopt;
  return is_header(std::span(reading.lines).subspan(first));
}

/// One name above rows that split in two may be a single column, of numbers with decimal commas or spaces.
bool is_one_column(const Reading& reading, std::size_t first) {
  const std::vector<Line>& lines = reading.lines;
  return first == 1 && lines[0].fields.size() == 1 && !is_comment(lines[0], 0) && reading.width == 2 &&
         (reading.delimiter == ',' || reading.delimiter == ' ') &&
         looks_numeric(fmt::format("{}", fmt::join(lines[1].fields, std::string(1, reading.delimiter))));
}

Dialect dialect_of(Reading reading, std::size_t first, bool has_header) {
  const Line& line = reading.lines[first];
  Dialect dialect{reading.delimiter, line.number, {}, has_header, {}};
  const std::span<Line> rows = std::span(reading.lines).subspan(first + (has_header ? 1 : 0));
  const bool trailing_delimiter = reading.width > 1 && std::ranges::all_of(rows, [](const Line& row) {
                                    return row.fields.back().empty();
                                  });
  if (has_header) {
    ++dialect.first_line;
    dialect.names = line.fields;
    if (line.fields.size() > reading.width) dialect.names.resize(std::max(reading.width, line.extent()));
    if (line.fields.size() + 1 == reading.width && !trailing_delimiter)
      dialect.names.insert(dialect.names.begin(), "");
  } else {
    for (std::size_t column = 1; column <= reading.width - (trailing_delimiter ? 1 : 0); ++column)
      dialect.names.push_back(fmt::format("V{}", column));
  }
  constexpr std::size_t kSample = 20;
  for (Line& row : rows) {
    if (dialect.first_rows.size() < kSample) dialect.first_rows.push_back(std::move(row.fields));
  }
  return dialect;
}

}  // namespace

Dialect find_dialect(const std::string& path, std::string_view head, bool whole,
                     const std::vector<std::string>& wanted, std::optional<bool> header) {
  Reading reading = best_reading(path, head, whole);
  if (reading.lines.empty())
    throw InputError(reading.failure.empty() ? fmt::format("{}: the file holds no table", path)
                                             : reading.failure);
  if (reading.width == 0) reading.width = reading.lines.back().fields.size();
  if (reading.width > kMostColumns) {
    throw InputError(
        fmt::format("{}: {} columns are over the limit of {}", path, reading.width, kMostColumns));
  }
  uncomment_header(reading, wanted);
  std::size_t first = first_table_line(reading, wanted);
  std::optional<bool> has_header = header ? header : has_header_at(reading, first, wanted);
  if (!header && has_header != true && is_one_column(reading, first)) {
    reading = read_with(path, head, whole, '\t');
    if (reading.lines.empty()) throw InputError(reading.failure);
    first = 0;
    has_header = has_header_at(reading, first, wanted);
  }
  if (!has_header) {
    throw InputError(
        fmt::format("{}, line {}: this could be the column names or the first row; say which with --header "
                    "or --no-header",
                    path, reading.lines[first].number));
  }
  return dialect_of(std::move(reading), first, *has_header);
}

}  // namespace pairfuse
