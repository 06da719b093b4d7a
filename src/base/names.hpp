#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pairfuse {

/// Without letter case (of ASCII letters) and outer spaces.
std::string folded(std::string_view text);

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

/// A user's text for a message: in quotes, shortened, and with control characters made visible.
std::string in_quotes(std::string_view text);

/// For the end of a message: the known name that was probably meant, or else `otherwise` or a list of them.
std::string suggestion(std::string_view name, const std::vector<std::string>& known,
                       std::string_view otherwise = {});

/// Throws InputError unless `value` is among the option's `known` values.
void require_choice(std::string_view option, std::string_view value, const std::vector<std::string>& known);

/// The entry of a registry whose `name` is the option's value.
template <class Registry>
const auto& find_named(const Registry& registry, std::string_view option, std::string_view value) {
  std::vector<std::string> names;
  std::size_t found = 0;
  for (const auto& entry : registry) {
    if (entry.name == value) found = names.size();
    names.emplace_back(entry.name);
  }
  require_choice(option, value, names);
  return registry[found];
}

}  // namespace pairfuse
