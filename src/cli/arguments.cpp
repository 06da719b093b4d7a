#include "cli/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/names.hpp"
#include "cli/config_file.hpp"
#include "io/results/summary.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

bool is_list(const OptionValue& value) {
  return std::holds_alternative<std::vector<double>*>(value) ||
         std::holds_alternative<std::vector<std::string>*>(value);
}

}  // namespace

struct Arguments::Parser {
  /// The value is converted only after the configuration file has had its say.
  struct Entry {
    CLI::Option* option;
    std::string name;
    OptionValue value;
    bool is_required = false;
  };

  void add(CLI::Option* option, const std::string& name, OptionValue value, const std::string& help) {
    entries.push_back({option->group(group)->description(help), name, value});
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

  /// CLI11 takes the next word for an option's value, even if it is another option.
  void refuse_missing_values() const {
    for (const Entry& entry : entries) {
      for (const std::string& text : entry.option->results()) {
        if (text.starts_with("--") && app.get_option_no_throw(text) != nullptr)
          throw InputError(fmt::format("{} needs a value", entry.name));
      }
    }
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

  void configure(const Setting& setting) {
    std::string name = "--" + folded(setting.name.starts_with("--") ? setting.name.substr(2) : setting.name);
    std::ranges::replace(name, '_', '-');
    const CLI::Option* option = app.get_option_no_throw(name);
    const auto entry = std::ranges::find_if(entries, [&](const Entry& known) {
      return known.option == option || "--" + folded(known.name) == name;
    });
    if (entry == entries.end())
      throw InputError(fmt::format(
          "{} is not an option; {}", in_quotes(setting.name),
          name.find_first_of(": ") != std::string::npos ? "write each line as name = value" : advice(name)));
    if (entry->option->count() > 0) return;
    if (std::ranges::count(configured, entry->name) > 0)
      throw InputError(fmt::format("{} is set twice", in_quotes(setting.name)));
    // A list stays one value here, as on the command line.
    const std::string value = fmt::format("{}", fmt::join(setting.values, is_list(entry->value) ? "," : " "));
    if (value.empty()) throw InputError(fmt::format("{} has no value", in_quotes(setting.name)));
    parse_value(entry->value, name, value);
    if (entry->option->check_fname(name.substr(2)))
      parse_value(entry->value, name, value_text(entry->value) == "true" ? "false" : "true");
    configured.push_back(entry->name);
  }

  CLI::App app;
  std::string group = "Options";
  std::vector<Entry> entries;
  std::string config;
  const Encoding* encoding = nullptr;
  std::vector<std::string> configured;
};

Arguments::Arguments(const std::string& command, const std::string& description, const std::string& examples)
    : parser_(std::make_unique<Parser>()) {
  parser_->app.name("pairfuse " + command)->description(description)->footer(examples)->allow_extras();
}

Arguments::~Arguments() = default;

void Arguments::group(std::string title) { parser_->group = std::move(title); }

void Arguments::add_value(const std::string& name, OptionValue value, const std::string& placeholder,
                          const std::string& help) {
  CLI::Option* option = parser_->app.add_option(name)->type_name(placeholder)->expected(1);
  parser_->add(option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll), name, value, help);
}

void Arguments::add(const Option& option) {
  const std::string name = fmt::format("--{}", option.name);
  const std::string help(option.help);
  if (option.has_negation) return toggle(name, option.value, help);
  if (option.placeholder.empty()) return flag(name, *std::get<bool*>(option.value), help);
  const std::string usual = value_text(option.value);
  add_value(name, option.value, std::string(option.placeholder),
            usual.empty() ? help : fmt::format("{} (default: {})", help, usual));
}

void Arguments::require() { parser_->entries.back().is_required = true; }

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  parser_->add(parser_->app.add_flag(name), name, &value, help);
}

void Arguments::toggle(const std::string& name, OptionValue value, const std::string& help) {
  parser_->add(parser_->app.add_flag(fmt::format("{},!--no-{}", name, name.substr(2))), name, value, help);
}

void Arguments::allow_config(const Encoding& encoding) {
  parser_->encoding = &encoding;
  add("--config", parser_->config, "FILE", "Read options from lines of name = value; the command line wins");
}

std::optional<std::string> Arguments::parse(std::vector<std::string> words) {
  std::ranges::reverse(words);
  try {
    parser_->app.parse(words);
    parser_->refuse_missing_values();
    parser_->refuse_extras();
    for (const Parser::Entry& entry : parser_->entries) {
      for (const std::string& text : entry.option->results()) parse_value(entry.value, entry.name, text);
    }
    if (!parser_->config.empty()) {
      read_config_file(parser_->config, *parser_->encoding,
                       [&](const Setting& setting) { parser_->configure(setting); });
    }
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

const std::string& Arguments::config() const { return parser_->config; }

bool Arguments::given(const std::string& name) const {
  return parser_->app.count(name) > 0 || std::ranges::count(parser_->configured, name) > 0;
}

std::vector<std::pair<std::string, std::string>> Arguments::values() const {
  std::vector<std::pair<std::string, std::string>> all;
  for (const Parser::Entry& entry : parser_->entries)
    all.emplace_back(folded(entry.name.substr(entry.name.find_first_not_of('-'))), value_json(entry.value));
  return all;
}

}  // namespace pairfuse
