#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv/text_file.hpp"

namespace pairfuse {

/// What the user says about how text files are written.
struct TextFormat {
  Encoding encoding;
  std::string edge_encoding;   ///< Empty: the same.
  std::optional<bool> header;  ///< Unset: found from the first lines.
  char decimal_mark = 0;       ///< 0: found from the numbers.
};

/// How a table is laid out.
struct Dialect {
  char delimiter = ',';
  std::uint64_t first_line = 1;    ///< Records before this line are titles, comments or the header.
  std::vector<std::string> names;  ///< V1, V2, … if there is no header.
  bool has_header = false;
  std::vector<std::vector<std::string>> first_rows;  ///< A few, as a sample.
};

/// Reads the layout off a file's first lines. `whole` says that `head` is all of it. `wanted` are column
/// names that the header should have. Throws InputError if there is no table, or if the first row could be
/// either names or data.
Dialect find_dialect(const std::string& path, std::string_view head, bool whole,
                     const std::vector<std::string>& wanted, std::optional<bool> header);

}  // namespace pairfuse
