#pragma once

#include <string_view>
#include <vector>

#include "base/names.hpp"

namespace pairfuse {

/// The trimmed pieces of a text between those separators that no pair of brackets encloses. Round and square
/// brackets close each other, as in the interval (10,20].
inline std::vector<std::string_view> split_outside_brackets(std::string_view text, char separator) {
  std::vector<std::size_t> cuts;
  std::vector<std::size_t> cuts_at_opening;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == separator) cuts.push_back(at);
    if (text[at] == '(' || text[at] == '[') cuts_at_opening.push_back(cuts.size());
    if ((text[at] == ')' || text[at] == ']') && !cuts_at_opening.empty()) {
      cuts.resize(cuts_at_opening.back());
      cuts_at_opening.pop_back();
    }
  }
  cuts.push_back(text.size());
  std::vector<std::string_view> pieces;
  std::size_t begin = 0;
  for (const std::size_t end : cuts) {
    pieces.push_back(trimmed(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return pieces;
}

}  // namespace pairfuse
