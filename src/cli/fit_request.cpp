#include "cli/fit_request.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/names.hpp"
#include "frame/spelling.hpp"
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

}  // namespace

void declare_text_format(Arguments& arguments, TextFormat& format, std::string& decimal) {
  arguments.add("--encoding", format.encoding.name, "NAME", "Of text files (default: UTF-8)");
  arguments.add("--graph-encoding", format.edge_encoding, "NAME",
                "Of the edge file (default: as --encoding)");
  arguments.add("--decimal", decimal, "MARK", "point or comma (default: as the numbers show)");
  arguments.toggle("--header", &format.header, "Whether the table names its columns (default: as it shows)");
}

char decimal_mark(const std::string& decimal) {
  if (decimal.empty()) return 0;
  require_choice("--decimal", decimal, {"point", "comma"});
  return decimal == "point" ? '.' : ',';
}

void FitRequest::declare(Arguments& arguments) {
  arguments.group("Files");
  arguments.add("DATA", files.data, "", "A table (CSV and the like) or an HDF5 file");
  arguments.require();
  arguments.add("--out", out, "DIR", "Where the results go");
  arguments.require();
  arguments.flag("--force", force, "Replace earlier results in DIR");
  arguments.flag("--quiet", quiet, "Print errors only");
  arguments.allow_config(files.format.encoding);
  declare_text_format(arguments, files.format, decimal_);
  arguments.flag("--drop-unknown-edges", files.drop_unknown_edges,
                 "Leave out edges to units that are not in DATA");
  for (Option option : option_table(options, files.roles)) {
    // Here the graph may also be a file.
    if (option.name == "graph") option.value = &graph_;
    arguments.group(std::string(option.group));
    arguments.add(option);
  }
}

void FitRequest::finish(const Arguments& arguments) {
  if (out.empty()) throw InputError("--out needs a folder's name");
  if (arguments.given("--lambda") && arguments.given("--path"))
    throw InputError("give --lambda or --path, not both");
  compose_names(files.roles, options);
  files.format.decimal_mark = decimal_mark(decimal_);
  // What is neither a file nor looks like one is taken for a misspelt graph, and so gets a suggestion.
  const bool is_file = std::filesystem::exists(graph_) ||
                       graph_.substr(0, graph_.find(':')).find_first_of("./") != std::string::npos;
  (is_file && !is_built_in_graph(graph_) ? files.edges : options.graph) = graph_;
  validate(options, files.roles);
}

}  // namespace pairfuse
