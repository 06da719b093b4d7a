#include "io/csv/table_input.hpp"

#include <fmt/format.h>

#include "io/csv/columns.hpp"

namespace pairfuse {
namespace {

/// Those that a table's header must have as they stand.
std::vector<std::string> plain_names(std::vector<std::string> names) {
  std::erase_if(names, may_be_term);
  return names;
}

}  // namespace

Input read_table_input(const Communicator& comm, const InputFiles& files, const Options& options) {
  Table table(comm, files.data, files.format, plain_names(ColumnPlan::names_in(files.roles)));
  const ColumnPlan plan(table.header(), files.roles, describe_model(options.model));
  // An empty row may be a spreadsheet's spacing, but skipping it would move the later units along a graph.
  const bool has_positions =
      !files.edges.empty() || options.graph == "chain" || options.graph.starts_with("grid");
  if (plan.has_only_values() && has_positions) table.keep_empty_rows();
  Input input = make_problem(load_columns(table, plan.needs()), files.roles, options, !files.edges.empty());
  input.notes.insert(input.notes.begin(), table.notes().begin(), table.notes().end());
  if (plan.unit.empty() && table.empty_rows() > 0) {
    input.notes.push_back(fmt::format("{} row(s) are empty, and {}.", table.empty_rows(),
                                      plan.has_only_values() && has_positions
                                          ? "keep their place as units without values"
                                          : "are skipped: the units are numbered without them"));
  }
  return input;
}

NewRows read_new_table(const InputFiles& files, const Encoder& encoder) {
  Table table(Communicator::alone(), files.data, files.format, plain_names(encoder.roles.varying));
  return encode_new_rows(load_columns(table, ColumnPlan(table.header(), encoder).needs()), encoder);
}

}  // namespace pairfuse
