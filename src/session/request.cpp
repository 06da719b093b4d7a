#include "session/request.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/cells.hpp"
#include "base/names.hpp"
#include "frame/spelling.hpp"
#include "io/results/summary.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// Names must be spelt as the tables' cells are.
void compose_names(ColumnRoles& roles, Options& options) {
  for (const Option& option : option_table(options, roles)) {
    if (auto* const* name = std::get_if<std::string*>(&option.value)) **name = composed(**name);
    if (auto* const* names = std::get_if<std::vector<std::string>*>(&option.value))
      std::ranges::transform(**names, (*names)->begin(), composed);
  }
  roles.total = composed(roles.total);
}

/// Other libraries' names for these options are too unlike them to pass for misspellings.
std::string_view usual_flag(std::string_view flag) {
  static const std::map<std::string_view, std::string_view> kSynonyms{
      {"--family", "--model"}, {"--k", "--clusters"},     {"--n-components", "--clusters"},
      {"--id", "--unit"},      {"--entity", "--unit"},    {"--y", "--response"},
      {"--x", "--varying"},    {"--n-jobs", "--threads"}, {"--random-state", "--seed"}};
  const auto found = kSynonyms.find(folded(flag));
  return found == kSynonyms.end() ? flag : found->second;
}

}  // namespace

std::string ArgumentSyntax::word(std::string_view option) const {
  if (const auto own = words.find(option); own != words.end()) return own->second;
  std::string name(option);
  std::ranges::replace(name, '-', '_');
  return name;
}

std::string ArgumentSyntax::operator()(std::string_view option, std::string_view value) const {
  std::string name = word(option);
  if (name.find(' ') != std::string::npos) return name;
  Request request;
  const std::vector<Option> table = request.table();
  const auto known = std::ranges::find(table, option, &Option::name);
  if (known != table.end() && known->placeholder.empty())
    return fmt::format("`{}{}{}`", name, equals, value == "false" ? no : yes);
  if (value.empty()) return fmt::format("`{}`", name);
  return fmt::format("`{0}{1}{3}{2}{3}`", name, equals, value, plain_number(value) ? "" : "\"");
}

std::vector<Option> Request::table() {
  std::vector<Option> all{{"out", &out, "DIR", "The folder for the results and the checkpoints"},
                          {"force", &force, "", "Replace earlier results in that folder"},
                          {"drop-unknown-edges", &files.drop_unknown_edges, "",
                           "Leave out edges to units that are not in the data"}};
  for (Option& option : all) option.group = "Files";
  for (Option& option : option_table(options, files.roles)) {
    // Here the graph may also be a file.
    if (option.name == "graph") option.value = &graph;
    all.push_back(std::move(option));
  }
  return all;
}

void Request::set(std::string_view name, const std::vector<std::string>& texts) {
  std::string flag = fmt::format("--{}", name.substr(0, name.size() - (name.ends_with('_') ? 1 : 0)));
  std::ranges::replace_if(
      flag, [](char letter) { return letter == '_' || letter == '.'; }, '-');
  const std::vector<Option> known = table();
  const auto option = std::ranges::find(known, std::string_view(flag).substr(2), &Option::name);
  if (option == known.end()) {
    std::vector<std::string> flags;
    flags.reserve(known.size());
    for (const Option& other : known) flags.push_back(fmt::format("--{}", other.name));
    // Out of quotes, the option that was meant can be respelt.
    std::string advice = suggestion(usual_flag(flag), flags, "the help lists them");
    std::erase(advice, '\'');
    throw InputError(fmt::format("{} is not an option; {}", in_quotes(name), advice));
  }
  if (auto* const* names = std::get_if<std::vector<std::string>*>(&option->value)) {
    **names = texts;
    return;
  }
  if (texts.empty()) throw InputError(fmt::format("{} needs a value", flag));
  if (texts.size() != 1 && !std::holds_alternative<std::vector<double>*>(option->value))
    throw InputError(fmt::format("{} takes one value, not {}", flag, texts.size()));
  for (const std::string& text : texts) parse_value(option->value, flag, text);
}

void Request::finish() {
  if (!options.lambdas.empty() && options.path) throw InputError("give --lambda or --path, not both");
  if (out.empty() && options.checkpoints.resume)
    throw InputError("--resume needs --out, the folder of the checkpoint");
  compose_names(files.roles, options);
  // What is neither a file nor looks like one is taken for a misspelt graph, and so gets a suggestion.
  std::error_code unreadable;
  const bool is_file = std::filesystem::exists(graph, unreadable) ||
                       graph.substr(0, graph.find(':')).find_first_of("./") != std::string::npos;
  (is_file && !is_built_in_graph(graph) ? files.edges : options.graph) = graph;
  validate(options, files.roles);
  if (!values.empty()) return;
  for (const Option& option : table()) values.emplace_back(option.name, value_json(option.value));
}

}  // namespace pairfuse
