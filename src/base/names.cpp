#include "base/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

constexpr std::size_t kLongestShown = 60;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string folded(std::string_view text) {
  std::string lower(trimmed(text));
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string in_quotes(std::string_view text) {
  std::string shown = "'";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool starts_character = (byte & 0xC0U) != 0x80U;
    if (shown.size() > kLongestShown && starts_character) return shown + "…'";
    shown += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return shown + "'";
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known,
                       std::string_view otherwise) {
  const std::string wanted = folded(name.substr(0, kLongestShown));
  const std::string* nearest = nullptr;
  std::size_t least = std::min<std::size_t>(wanted.size() / 2, 3) + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(wanted, folded(candidate.substr(0, kLongestShown)));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean {}?", in_quotes(*nearest));
  if (!otherwise.empty()) return std::string(otherwise);

  constexpr std::size_t kMostListed = 12;
  std::vector<std::string> listed;
  for (std::size_t k = 0; k < std::min(known.size(), kMostListed); ++k) listed.push_back(in_quotes(known[k]));
  return fmt::format("there are {}{}", fmt::join(listed, ", "), known.size() > kMostListed ? ", …" : "");
}

void require_choice(std::string_view option, std::string_view value, const std::vector<std::string>& known) {
  if (std::ranges::find(known, value) != known.end()) return;
  throw InputError(fmt::format("{}: {} is unknown; {}", option, in_quotes(value), suggestion(value, known)));
}

}  // namespace pairfuse
