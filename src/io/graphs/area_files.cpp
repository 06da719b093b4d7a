#include <fmt/format.h>

#include "base/names.hpp"
#include "io/csv/numbers.hpp"
#include "io/graphs/neighbour_list.hpp"
#include "pairfuse/error.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

std::optional<AreaHeader> area_header(const Words& first) {
  const std::vector<std::string>& words = first.words;
  // Three numbers are a GWT file's first pair.
  if (words.size() > 1 && (words[0] != "0" || (words.size() == 3 && looks_numeric(words[2]))))
    return std::nullopt;
  const std::optional<Global> areas = whole_number(words[words.size() == 1 ? 0 : 1]);
  if (!areas) return std::nullopt;
  return AreaHeader{*areas, words.size() > 3 ? words.back() : ""};
}

/// An area's two lines cannot be told apart from the middle of the file, so each rank scans it all and keeps
/// its own areas.
NeighbourList read_gal(const Communicator& comm, const std::string& path, const TextFormat& format) {
  const Words first = first_lines(comm, path, format, 1)[0];
  const std::optional<AreaHeader> header = area_header(first);
  if (!header)
    refuse_line(path, first.line, "a GAL file begins with the number of areas, alone or after a 0");
  const Ownership share = Ownership::even(comm, header->areas);
  NeighbourList list;
  list.areas = header->areas;
  Global areas = 0;
  std::string area;
  Global awaited = 0;
  const auto add = [&](const Record& record) {
    const std::vector<std::string_view>& words = record.fields;
    if (record.line == first.line) return true;
    if (awaited == 0) {
      const std::optional<Global> count = words.size() == 2 ? whole_number(words[1]) : std::nullopt;
      if (!count)
        refuse_line(path, record.line, "an area's id and its number of neighbours should stand here");
      if (++areas > share.total())
        refuse_line(path, record.line, fmt::format("the header promises only {} areas", share.total()));
      area = words[0];
      awaited = *count;
      list.has_zero = list.has_zero || area == "0";
      return true;
    }
    if (std::ssize(words) != awaited) {
      refuse_line(path, record.line,
                  fmt::format("area {} should have {} neighbour(s), but this line has {}", in_quotes(area),
                              awaited, words.size()));
    }
    awaited = 0;
    for (std::size_t k = 0; k < words.size() && share.owns(areas - 1); ++k) {
      list.from.push_back(area);
      list.to.push_back(words[k]);
      list.lines.push_back(record.line);
    }
    return true;
  };
  comm.together([&] { scan_words(path, format, add); });
  if (awaited > 0 || areas < share.total()) {
    throw InputError(fmt::format("{}: the file ends after {} of its {} areas, so it is cut short", path,
                                 areas - (awaited > 0 ? 1 : 0), share.total()));
  }
  return list;
}

NeighbourList read_gwt(const Communicator& comm, const std::string& path, const TextFormat& format) {
  const Words first = first_lines(comm, path, format, 1)[0];
  const std::optional<AreaHeader> header = area_header(first);
  Table table = load_words(comm, path, format, first.line + (header ? 1 : 0), 3);
  NeighbourList list;
  if (header) list.areas = header->areas;
  const Texts& distances = table.cells(2);
  bool are_ones = true;
  comm.together([&] {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (!looks_numeric(distances[row]))
        table.refuse(row, 2, fmt::format("{} is not a number", in_quotes(distances[row])));
      are_ones = are_ones && plain_number(distances[row]) == 1;
    }
  });
  list.notes = table.notes();
  if (!comm.all(are_ones)) {
    list.notes.push_back(fmt::format(
        "The third column of {} is taken for distances, not weights: each pair has the weight 1.", path));
  }
  list.from = table.take_cells(0);
  list.to = table.take_cells(1);
  list.lines = table.lines();
  return list;
}

}  // namespace pairfuse
