#include "io/graphs/default_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "io/csv/numbers.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

using Cells = std::vector<std::string>;

bool all_have_a_point(std::span<const Cells> rows, std::size_t column) {
  return !rows.empty() && std::ranges::all_of(rows, [&](const Cells& row) {
    return column < row.size() && row[column].find('.') != std::string::npos;
  });
}

/// Whether a list that goes on with these rows would hardly begin with the edge `first`.
bool is_out_of_place(const Cells& first, std::span<const Cells> below) {
  constexpr std::size_t kRowsForAPattern = 10;
  if (below.size() < kRowsForAPattern) return false;
  const bool sorted =
      std::ranges::is_sorted(below, {}, [](const Cells& row) { return plain_number(row[0]).value_or(0); });
  const bool adjoins = std::ranges::find_first_of(below[0], std::span(first).first(2)) != below[0].end();
  return !(sorted || adjoins) || all_have_a_point(below, 2);
}

/// Collective. True if the line cannot be an edge, or if the file has that edge again.
bool is_surely_no_edge(const Communicator& comm, const std::vector<Edge>& edges, const UnitNames& names) {
  const std::vector<Global> units = names.find(as_texts({0, 1, names.units().total()}));
  const auto edges_at = [&](Global a, Global b) {
    return comm.count(std::ranges::count_if(edges, [&](const Edge& edge) {
      return (edge.from == a || edge.to == a) && (edge.from == b || edge.to == b);
    }));
  };
  if (units[1] == UnitNames::kUnknown) return true;
  if (units[0] != UnitNames::kUnknown) return edges_at(units[0], units[1]) > 1;
  // Edges that count from 0 where the data count from 1 must be refused. They leave the last unit out.
  return units[2] == UnitNames::kUnknown || edges_at(units[2], units[2]) > 0;
}

}  // namespace

bool starts_with_default_names(const Table& table, const std::vector<Edge>& edges, const UnitNames& names,
                               std::vector<std::string>& notes) {
  const Dialect& dialect = table.dialect();
  if (dialect.has_header) return false;
  const Cells& first = dialect.first_rows.front();
  if (first != Cells{"0", "1"} && first != Cells{"0", "1", "2"}) return false;
  const std::span<const Cells> below = std::span(dialect.first_rows).subspan(1);
  if (all_have_a_point(below, 0) || is_surely_no_edge(table.comm(), edges, names)) return true;

  // Leading comments and spaces are the ways of SNAP and networkx.
  if (dialect.first_line > 1) return false;
  const std::string_view header = first.size() == 3 ? "from,to,weight" : "from,to";
  if (dialect.delimiter != ' ' && is_out_of_place(first, below)) {
    throw InputError(
        fmt::format("{}, line 1: this could be an edge or pandas' default column names; begin the file with "
                    "the line {}, above it or in its place",
                    table.path(), header));
  }
  notes.push_back(fmt::format(
      "Line 1 of {} is read as an edge. If it is pandas' default column names, write {} in its place.",
      table.path(), header));
  return false;
}

}  // namespace pairfuse
