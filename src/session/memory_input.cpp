#include "session/memory_input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/names.hpp"
#include "frame/spelling.hpp"
#include "io/graphs/edge_input.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// As the cell of a file is read.
std::string tidied(std::string_view text) {
  // The files of a result could not hold it.
  if (text.find('\0') != std::string_view::npos)
    throw InputError(fmt::format("{} has a NUL character", in_quotes(text)));
  text = trimmed(text);
  return may_compose(text) ? composed(text) : std::string(text);
}

/// The first of this rank's items, and how many it has.
std::pair<std::size_t, std::size_t> part_of(const Communicator& comm, std::size_t items, Holding holding) {
  if (holding == Holding::apart) return {0, items};
  const Ownership parts = Ownership::even(comm, static_cast<Global>(items));
  return {parts.first(), parts.owned()};
}

Column copy_rows(const DataColumn& given, std::size_t first, std::size_t rows) {
  Column column;
  if (given.numbers != nullptr) {
    std::vector<double>& numbers = column.numbers.emplace(rows);
    for (std::size_t row = 0; row < rows; ++row)
      numbers[row] = given.numbers[static_cast<std::ptrdiff_t>(first + row) * given.stride];
  } else if (given.codes != nullptr) {
    if (given.is_factor) column.levels = given.levels.strings();
    column.is_date = given.is_date;
    Texts& texts = column.texts.emplace();
    for (std::size_t row = 0; row < rows; ++row) {
      const Global level = Global{given.codes[first + row]} - given.first_code;
      const std::string_view text = level >= 0 && level < std::ssize(given.levels) ? given.levels[level] : "";
      texts.push_back(text);
      if (!text.empty()) continue;
      column.missing.resize(rows);
      column.missing[row] = true;
    }
  }
  return column;
}

/// Collective. The unit of each node that is an end of one of these edges.
std::vector<Global> units_by_name(const Communicator& comm, const Texts& names,
                                  const std::vector<Edge>& edges, const UnitNames& units) {
  std::vector<bool> is_used(names.size());
  for (const Edge& edge : edges) is_used[edge.from] = is_used[edge.to] = true;
  Texts used;
  comm.together([&] {
    for (std::size_t node = 0; node < names.size(); ++node) {
      if (is_used[node]) used.push_back(tidied(names[node]));
    }
  });
  const std::vector<Global> found = units.find_ids(used);
  std::vector<Global> of_node(names.size(), UnitNames::kUnknown);
  for (std::size_t node = 0, next = 0; node < names.size(); ++node) {
    if (is_used[node]) of_node[node] = found[next++];
  }
  return of_node;
}

std::vector<Edge> checked_edges(const EdgeList& list, std::size_t first, std::size_t count, Global units) {
  if (list.to.size() != list.from.size() ||
      (!list.weights.empty() && list.weights.size() != list.from.size()))
    throw InputError("--graph: every edge needs two ends, and a weight if any has one");
  if (!list.names && list.nodes.value_or(units) != units)
    throw InputError(
        fmt::format("--graph: it has {} nodes, but the data have {} units", list.nodes.value_or(0), units));
  const Global nodes = list.names ? std::ssize(*list.names) : units;
  std::vector<Edge> edges(count);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t at = first + k;
    const Edge edge = edges[k] = {list.from[at], list.to[at], list.weights.empty() ? 1 : list.weights[at]};
    if (std::min(edge.from, edge.to) < 0 || std::max(edge.from, edge.to) >= nodes)
      throw InputError(
          fmt::format("--graph: an edge has an end that is missing, or is none of the {} nodes", nodes));
    if (!std::isfinite(edge.weight) || edge.weight < 0)
      throw InputError(
          fmt::format("--graph: a weight must be finite and not negative, but one is {}", edge.weight));
  }
  return edges;
}

}  // namespace

Header header_of(const Data& data) {
  std::vector<std::string> names(data.names.size());
  std::ranges::transform(data.names, names.begin(), tidied);
  return {data.source, std::move(names)};
}

MemoryTable::MemoryTable(const Data& data, const ColumnRoles& roles, const ModelInfo& model)
    : header_(header_of(data)), rows_(data.rows), first_row_(data.first_row) {
  fetch(data, ColumnPlan(header_, roles, model));
}

MemoryTable::MemoryTable(const Data& data, const Encoder& encoder)
    : header_(header_of(data)), rows_(data.rows), first_row_(data.first_row) {
  fetch(data, ColumnPlan(header_, encoder));
}

void MemoryTable::fetch(const Data& data, const ColumnPlan& plan) {
  columns_.resize(data.names.size());
  for (std::size_t k = 0; k < columns_.size(); ++k) {
    if (!plan.needs()[k].any()) continue;
    DataColumn& column = columns_[k] = data.column(k);
    if (column.codes != nullptr && !plan.needs()[k].numbers) column.numbers = nullptr;
    Texts levels;
    for (std::size_t level = 0; level < column.levels.size(); ++level)
      levels.push_back(tidied(column.levels[level]));
    column.levels = std::move(levels);
    cells_ += rows_;
  }
}

Frame MemoryTable::frame(const Communicator& comm, Holding holding) const {
  const auto [first, rows] = part_of(comm, rows_, holding);
  std::vector<Column> columns;
  std::string layout;
  for (const DataColumn& given : columns_) {
    layout += fmt::format("{} {} {} {}\n", header_.names()[columns.size()], given.numbers != nullptr,
                          given.codes != nullptr, given.is_date);
    columns.push_back(copy_rows(given, first, rows));
  }
  if (comm.any(comm.broadcast(layout, 0) != layout))
    throw InputError(
        fmt::format("{}: all ranks must have the same columns, of the same types", header_.source()));
  const auto place = [start = Ownership(comm, rows).first() + first_row_, header = header_](
                         std::size_t row, std::size_t column) {
    return fmt::format("{}, row {}, column {}", header.source(), start + row,
                       in_quotes(header.names()[column]));
  };
  Frame frame(comm, header_, std::move(columns), rows, place);
  comm.together([&] {
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      if (!frame.is_numeric(k)) continue;
      const std::vector<double>& numbers = frame.numbers(k);
      const auto infinite = std::ranges::find_if(numbers, [](double value) { return std::isinf(value); });
      if (infinite != numbers.end()) frame.refuse(infinite - numbers.begin(), k, "the value is infinite");
    }
  });
  return frame;
}

void add_edges(const Communicator& comm, const EdgeList& list, Holding holding, const InputFiles& files,
               Input& input) {
  const std::pair<std::size_t, std::size_t> part = part_of(comm, list.from.size(), holding);
  std::vector<Edge> edges;
  comm.together([&] { edges = checked_edges(list, part.first, part.second, input.names.units().total()); });
  if (comm.any(list.names.has_value()) != comm.all(list.names.has_value()))
    throw InputError("--graph: its nodes must have names on all ranks, or on none");
  input.notes.insert(input.notes.end(), list.notes.begin(), list.notes.end());
  const Texts no_names;
  const Texts& names = list.names ? *list.names : no_names;
  if (list.names) {
    const std::vector<Global> units = units_by_name(comm, names, edges, input.names);
    const bool has_match =
        comm.any(std::ranges::any_of(units, [](Global unit) { return unit != UnitNames::kUnknown; }));
    if (comm.all(!has_match && list.nodes == input.names.units().total() &&
                 list.nodes == std::ssize(names))) {
      input.notes.emplace_back("The graph's nodes are taken to number the units, in the data's order.");
    } else {
      for (Edge& edge : edges) edge = {units[edge.from], units[edge.to], edge.weight};
    }
  }
  const auto describe = [&](std::size_t k, const Edge& edge) {
    const Global node = (edge.from == UnitNames::kUnknown ? list.from : list.to)[part.first + k];
    return StrayEnd{std::string(names[node]), "--graph"};
  };
  settle_edges(comm, files, std::move(edges), describe, input);
}

}  // namespace pairfuse
