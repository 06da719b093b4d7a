#pragma once

#include <functional>
#include <optional>

#include "base/texts.hpp"
#include "io/csv/records.hpp"
#include "io/csv/table.hpp"

/// What the readers of the formats of neighbours have in common.
namespace pairfuse {

/// One rank's share of the pairs in a file, with their ids as written.
struct NeighbourList {
  Texts from;
  Texts to;
  std::vector<std::uint64_t> lines;
  std::vector<double> weights;  ///< Empty if all are 1.
  std::optional<Global> areas;  ///< How many the header says there are.
  /// Whether an area without neighbours is called 0.
  bool has_zero = false;
  std::vector<std::string> notes;
};

/// A line of words.
struct Words {
  std::uint64_t line = 0;
  std::vector<std::string> words;
};

/// Passes on the file's lines that are not blank, split at spaces, until `goes_on` is false.
void scan_words(const std::string& path, const TextFormat& format,
                const std::function<bool(const Record&)>& goes_on);

/// Collective. The first `count` lines that are neither blank nor, after the first, comments. The file must
/// have one.
std::vector<Words> first_lines(const Communicator& comm, const std::string& path, const TextFormat& format,
                               std::size_t count);

/// Collective. Loads `columns` columns of words, from a line on.
Table load_words(const Communicator& comm, const std::string& path, const TextFormat& format,
                 std::uint64_t first_line, std::size_t columns);

/// A whole number from 0 that a double holds exactly.
std::optional<Global> whole_number(std::string_view word);

[[noreturn]] void refuse_line(const std::string& path, std::uint64_t line, std::string_view cause);

/// These are collective.
NeighbourList read_gal(const Communicator& comm, const std::string& path, const TextFormat& format);
NeighbourList read_gwt(const Communicator& comm, const std::string& path, const TextFormat& format);
NeighbourList read_matrix_market(const Communicator& comm, const std::string& path, const TextFormat& format);

/// The first line of a GAL or GWT file: the number of areas alone, or 0, that number, a layer and its key.
struct AreaHeader {
  Global areas;
  std::string key;
};
std::optional<AreaHeader> area_header(const Words& first);

}  // namespace pairfuse
