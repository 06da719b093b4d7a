#include "cli/config_file.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cctype>
#include <sstream>

#include "base/names.hpp"
#include "io/limits.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// A comment begins with a # or ; that is neither within quotes nor within a word.
std::string without_comment(const std::string& line) {
  char quote = 0;
  for (std::size_t k = 0; k < line.size(); ++k) {
    const bool in_word =
        k > 0 && (std::isalnum(static_cast<unsigned char>(line[k - 1])) != 0 || line[k - 1] == '_');
    if (quote != 0) {
      if (line[k] == quote) quote = 0;
    } else if (!in_word && (line[k] == '"' || line[k] == '\'')) {
      quote = line[k];
    } else if (!in_word && (line[k] == '#' || line[k] == ';')) {
      return line.substr(0, k);
    }
  }
  return line;
}

/// Whether a line of a configuration file begins a list that goes on in the next.
bool opens_list(std::string_view line) {
  const std::size_t equals = line.find('=');
  return equals != std::string_view::npos && trimmed(line.substr(equals + 1)).starts_with('[') &&
         line.find(']') == std::string_view::npos;
}

}  // namespace

void read_config_file(const std::string& path, const Encoding& encoding,
                      const std::function<void(const Setting&)>& apply) {
  TextFile file(path, encoding);
  if (file.size() > kLongestLine)
    throw InputError(fmt::format("{}: a configuration file may have {} bytes at most", path, kLongestLine));
  std::string text(file.read(file.size()));
  for (const auto& [from, to] : {std::pair{"\r\n", "\n"}, {"\r", "\n"}, {"\u00A0", " "}})
    text = CLI::detail::find_and_replace(text, from, to);
  std::istringstream lines(text);
  // CLI11 gets one setting at a time, without comments: it tells no line numbers, merges repeated names,
  // and cuts a value at any #.
  std::size_t number = 0;
  for (std::string setting; std::getline(lines, setting);) {
    const std::size_t first = ++number;
    setting = without_comment(setting);
    bool in_list = opens_list(setting);
    for (std::string line; in_list && std::getline(lines, line); ++number) {
      setting += without_comment(line);
      in_list = opens_list(setting);
    }
    try {
      if (in_list) throw InputError("a list is not closed with ]");
      std::istringstream stream(setting);
      for (const CLI::ConfigItem& item : CLI::ConfigTOML().comment('\0')->from_config(stream)) {
        // These two stand for the ends of a section.
        if (item.name != "++" && item.name != "--") apply({item.name, item.inputs});
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}, line {}: {}", path, first, error.what()));
    }
  }
}

}  // namespace pairfuse
