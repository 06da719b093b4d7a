#include "io/graphs/neighbour_list.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/cells.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {

void scan_words(const std::string& path, const TextFormat& format,
                const std::function<bool(const Record&)>& goes_on) {
  constexpr std::size_t kPiece = 1 << 14;
  bool is_done = false;
  RecordParser parser(path, ' ', [&](const Record& record) { is_done = is_done || !goes_on(record); });
  TextFile file(path, format.encoding);
  while (!is_done && file.position() < file.size()) parser.feed(file.read(kPiece));
  if (!is_done) parser.finish();
}

std::vector<Words> first_lines(const Communicator& comm, const std::string& path, const TextFormat& format,
                               std::size_t count) {
  std::vector<Words> lines;
  comm.together([&] {
    scan_words(path, format, [&](const Record& record) {
      if (lines.empty() || !record.fields[0].starts_with('%'))
        lines.push_back({record.line, {record.fields.begin(), record.fields.end()}});
      return lines.size() < count;
    });
    if (lines.empty()) throw InputError(fmt::format("{}: the file is empty", path));
  });
  return lines;
}

Table load_words(const Communicator& comm, const std::string& path, const TextFormat& format,
                 std::uint64_t first_line, std::size_t columns) {
  Table table(Dialect{' ', first_line, std::vector<std::string>(columns), false, {}}, comm, path, format);
  std::vector<std::size_t> all(columns);
  std::iota(all.begin(), all.end(), 0);
  table.load(all);
  return table;
}

std::optional<Global> whole_number(std::string_view word) {
  const double number = plain_number(word).value_or(-1);
  constexpr double kLargestExact = 0x1p53;
  if (number < 0 || number > kLargestExact || number != std::floor(number)) return std::nullopt;
  return static_cast<Global>(number);
}

void refuse_line(const std::string& path, std::uint64_t line, std::string_view cause) {
  throw InputError(fmt::format("{}, line {}: {}", path, line, cause));
}

}  // namespace pairfuse
