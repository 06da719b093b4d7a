#include "io/shell_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "io/results/summary.hpp"

namespace pairfuse {
namespace {

bool is_plain(unsigned char letter) {
  return std::isalnum(letter) != 0 ||
         std::string_view("_-./:,+=@%").find(static_cast<char>(letter)) != std::string_view::npos;
}

/// False if the word has control characters or is not UTF-8, so that it would not survive being copied.
bool is_printable(std::string_view word) {
  return std::ranges::none_of(word, [](unsigned char letter) { return std::iscntrl(letter) != 0; }) &&
         json_text(std::string(word)).find("\uFFFD") == std::string::npos;
}

}  // namespace

std::string shell_word(std::string_view word) {
  if (!word.empty() && word[0] != '=' && std::ranges::all_of(word, is_plain)) return std::string(word);
  const bool printable = is_printable(word);
  std::string quoted = printable ? "'" : "$'";
  for (const char letter : word) {
    if (!printable && !is_plain(letter)) {
      quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
    } else {
      quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    }
  }
  return quoted + '\'';
}

}  // namespace pairfuse
