#include "frame/header.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "frame/spelling.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {

Header::Header(std::string source, std::vector<std::string> names)
    : source_(std::move(source)), names_(std::move(names)) {
  for (std::size_t column = 0; column < names_.size(); ++column)
    by_caseless_name_.emplace(caseless(names_[column]), column);
}

bool Header::has(const std::string& name) const { return by_caseless_name_.contains(caseless(name)); }

std::size_t Header::find(const std::string& name, std::string_view asker) const {
  std::vector<std::size_t> alike;
  std::vector<std::size_t> exact;
  for (auto [at, end] = by_caseless_name_.equal_range(caseless(name)); at != end; ++at)
    (names_[at->second] == name ? exact : alike).push_back(at->second);
  const std::vector<std::size_t>& found = exact.empty() ? alike : exact;
  if (found.empty()) {
    throw InputError(fmt::format("{}: no column is named {} ({}); {}", source_, in_quotes(name), asker,
                                 suggestion(name, names_)));
  }
  if (found.size() > 1) {
    throw InputError(fmt::format("{}: columns {} and {} are both named {}", source_, found[0] + 1,
                                 found[1] + 1, in_quotes(name)));
  }
  return found[0];
}

bool Header::has_row_names() const {
  const std::string name = names_.empty() ? "" : folded(names_[0]);
  return name.empty() || name == "rownames" || name == "unnamed: 0";
}

std::vector<std::string> words_of(std::string_view name) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  std::vector<std::string> words(1);
  char last = ' ';
  for (const char letter : name) {
    const bool is_letter = is_lower(letter) || is_upper(letter) || static_cast<unsigned char>(letter) > 127;
    if (!is_letter || (is_upper(letter) && is_lower(last))) words.emplace_back();
    if (is_letter) words.back() += folded({&letter, 1});
    last = letter;
  }
  std::erase(words, "");
  return words;
}

}  // namespace pairfuse
