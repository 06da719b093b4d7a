#include "cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>

#include "base/names.hpp"
#include "io/limits.hpp"
#include "io/numbers.hpp"
#include "io/summary.hpp"
#include "io/text_file.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

void convert(const std::string& /*option*/, const std::string& text, std::string& value) { value = text; }

void convert(const std::string& option, const std::string& text, double& value) {
  const std::optional<double> number = plain_number(trimmed(text));
  if (!number) throw InputError(fmt::format("{}: {} is not a number", option, in_quotes(text)));
  value = *number;
}

template <std::integral Integer>
void convert(const std::string& option, const std::string& text, Integer& value) {
  double number = 0;
  convert(option, text, number);
  const double largest = std::min(0x1p53, static_cast<double>(std::numeric_limits<Integer>::max()));
  if (number != std::floor(number) || number < 0 || number > largest) {
    throw InputError(
        fmt::format("{}: {} is not a whole number from 0 to {:.0f}", option, in_quotes(text), largest));
  }
  value = static_cast<Integer>(number);
}

template <class T>
void convert(const std::string& option, const std::string& text, std::optional<T>& value) {
  convert(option, text, value.emplace());
}

template <class T>
void convert(const std::string& option, const std::string& text, std::vector<T>& values) {
  std::istringstream items(text + ",");
  for (std::string item; std::getline(items, item, ',');)
    convert(option, std::string(trimmed(item)), values.emplace_back());
}

std::string as_json(const std::string& value) { return value.empty() ? "null" : json_text(value); }

template <class T>
requires std::is_arithmetic_v<T> std::string as_json(T value) { return fmt::format("{}", value); }

template <class T>
std::string as_json(const std::optional<T>& value) {
  return value ? as_json(*value) : "null";
}

template <class T>
std::string as_json(const std::vector<T>& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const T& value : values) items.push_back(as_json(value));
  return fmt::format("[{}]", fmt::join(items, ","));
}

bool truth_of(const std::string& option, const std::string& text) {
  const std::optional<bool> truth = text == "1" || text == "0" ? text == "1" : truth_value(text);
  if (!truth) throw InputError(fmt::format("{}: {} is neither true nor false", option, in_quotes(text)));
  return *truth;
}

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

template <class T>
constexpr bool kIsList = false;
template <class T>
constexpr bool kIsList<std::vector<T>> = true;

}  // namespace

struct Arguments::Parser {
  /// The value is converted only after the configuration file has had its say.
  struct Entry {
    CLI::Option* option;
    std::string name;
    std::function<void(const std::string&)> set;
    std::function<std::string()> get;
    bool is_list = false;
    bool is_required = false;
  };

  Entry& add(CLI::Option* option, const std::string& name, auto& value) {
    option->group(group);
    return entries.emplace_back(Entry{option, name, {}, [&value] { return as_json(value); }});
  }

  [[nodiscard]] std::string advice(const std::string& unknown) const {
    std::vector<std::string> names;
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    return suggestion(unknown, names, fmt::format("see {} --help", app.get_name()));
  }

  /// CLI11's own text shows required arguments as optional, and a negation as --no-name{false}.
  [[nodiscard]] std::string help() const {
    std::string usage;
    std::string options;
    std::string heading;
    for (const Entry& entry : entries) {
      const std::string placeholder = entry.option->get_type_name();
      std::string form = entry.name + (placeholder.empty() ? "" : " " + placeholder);
      if (entry.is_required) usage += " " + form;
      for (const std::string& negation : entry.option->get_fnames()) form += ", --" + negation;
      if (entry.option->get_group() != heading) {
        heading = entry.option->get_group();
        options += fmt::format("\n{}:\n", heading);
      }
      constexpr std::size_t kColumn = 25;
      if (form.size() > kColumn) form += fmt::format("\n  {:{}}", "", kColumn);
      options += fmt::format("  {:{}} {}\n", form, kColumn, entry.option->get_description());
    }
    return fmt::format("{}\n\nUsage: {}{} [options]\n{}\n{}\n", app.get_description(), app.get_name(), usage,
                       options, app.get_footer());
  }

  void refuse_extras() const {
    const std::vector<std::string> extras = app.remaining();
    if (extras.empty()) return;
    if (!extras[0].starts_with('-'))
      throw InputError(fmt::format("{} was not expected; a list is written with commas and no spaces",
                                   in_quotes(extras[0])));
    const std::string name = extras[0].substr(0, extras[0].find('='));
    throw InputError(fmt::format("{} is not an option; {}", in_quotes(name), advice(name)));
  }

  void configure(const CLI::ConfigItem& item) {
    std::string name = "--" + folded(item.name.starts_with("--") ? item.name.substr(2) : item.name);
    std::ranges::replace(name, '_', '-');
    const CLI::Option* option = app.get_option_no_throw(name);
    const auto entry = std::ranges::find_if(entries, [&](const Entry& known) {
      return known.option == option || "--" + folded(known.name) == name;
    });
    if (entry == entries.end())
      throw InputError(fmt::format(
          "{} is not an option; {}", in_quotes(item.name),
          name.find_first_of(": ") != std::string::npos ? "write each line as name = value" : advice(name)));
    if (entry->option->count() > 0) return;
    if (std::ranges::count(configured, entry->name) > 0)
      throw InputError(fmt::format("{} is set twice", in_quotes(item.name)));
    // A list stays one value here, as on the command line.
    const std::string value = fmt::format("{}", fmt::join(item.inputs, entry->is_list ? "," : " "));
    if (value.empty()) throw InputError(fmt::format("{} has no value", in_quotes(item.name)));
    const bool is_negation = entry->option->check_fname(name.substr(2));
    entry->set(is_negation ? (truth_of(name, value) ? "false" : "true") : value);
    configured.push_back(entry->name);
  }

  void read_config() {
    TextFile file(config, {*encoding});
    if (file.size() > kLongestLine)
      throw InputError(
          fmt::format("{}: a configuration file may have {} bytes at most", config, kLongestLine));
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
          if (item.name != "++" && item.name != "--") configure(item);
        }
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}, line {}: {}", config, first, error.what()));
      }
    }
  }

  CLI::App app;
  std::string group = "Options";
  std::vector<Entry> entries;
  std::string config;
  const std::string* encoding = nullptr;
  std::vector<std::string> configured;
};

Arguments::Arguments(const std::string& command, const std::string& description, const std::string& examples)
    : parser_(std::make_unique<Parser>()) {
  parser_->app.name("pairfuse " + command)->description(description)->footer(examples)->allow_extras();
}

Arguments::~Arguments() = default;

void Arguments::group(std::string title) { parser_->group = std::move(title); }

template <class T>
void Arguments::add(const std::string& name, T& value, const std::string& placeholder,
                    const std::string& help) {
  CLI::Option* option = parser_->app.add_option(name)->description(help)->type_name(placeholder)->expected(1);
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  Parser::Entry& entry = parser_->add(option, name, value);
  entry.set = [name, &value](const std::string& text) { convert(name, text, value); };
  entry.is_list = kIsList<T>;
}

void Arguments::require() { parser_->entries.back().is_required = true; }

namespace {

template <class Bool>
std::function<void(const std::string&)> truth_setter(const std::string& name, Bool& value) {
  return [name, &value](const std::string& text) { value = truth_of(name, text); };
}

}  // namespace

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  parser_->add(parser_->app.add_flag(name)->description(help), name, value).set = truth_setter(name, value);
}

template <class Bool>
void Arguments::toggle(const std::string& name, Bool& value, const std::string& help) {
  CLI::Option* option =
      parser_->app.add_flag(fmt::format("{},!--no-{}", name, name.substr(2)))->description(help);
  parser_->add(option, name, value).set = truth_setter(name, value);
}

void Arguments::allow_config(const std::string& encoding) {
  parser_->encoding = &encoding;
  add("--config", parser_->config, "FILE", "Read options from lines of name = value; the command line wins");
}

std::optional<std::string> Arguments::parse(std::vector<std::string> words) {
  std::ranges::reverse(words);
  try {
    parser_->app.parse(words);
    parser_->refuse_extras();
    for (const Parser::Entry& entry : parser_->entries) {
      for (const std::string& text : entry.option->results()) entry.set(text);
    }
    if (!parser_->config.empty()) parser_->read_config();
  } catch (const CLI::CallForHelp&) {
    return parser_->help();
  } catch (const CLI::Error& error) {
    throw InputError(error.what());
  }
  for (const Parser::Entry& entry : parser_->entries) {
    if (entry.is_required && !given(entry.name))
      throw InputError(fmt::format("{} is required; see {} --help", entry.name, parser_->app.get_name()));
  }
  return std::nullopt;
}

bool Arguments::given(const std::string& name) const {
  return parser_->app.count(name) > 0 || std::ranges::count(parser_->configured, name) > 0;
}

std::vector<std::pair<std::string, std::string>> Arguments::values() const {
  std::vector<std::pair<std::string, std::string>> all;
  for (const Parser::Entry& entry : parser_->entries)
    all.emplace_back(folded(entry.name.substr(entry.name.find_first_not_of('-'))), entry.get());
  return all;
}

template void Arguments::add(const std::string&, std::string&, const std::string&, const std::string&);
template void Arguments::add(const std::string&, double&, const std::string&, const std::string&);
template void Arguments::add(const std::string&, int&, const std::string&, const std::string&);
template void Arguments::add(const std::string&, std::int64_t&, const std::string&, const std::string&);
template void Arguments::add(const std::string&, std::optional<double>&, const std::string&,
                             const std::string&);
template void Arguments::add(const std::string&, std::optional<std::int64_t>&, const std::string&,
                             const std::string&);
template void Arguments::add(const std::string&, std::vector<std::string>&, const std::string&,
                             const std::string&);
template void Arguments::add(const std::string&, std::vector<double>&, const std::string&,
                             const std::string&);
template void Arguments::toggle(const std::string&, bool&, const std::string&);
template void Arguments::toggle(const std::string&, std::optional<bool>&, const std::string&);

}  // namespace pairfuse
