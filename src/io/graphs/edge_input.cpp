#include "io/graphs/edge_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/names.hpp"
#include "frame/directions.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/numbers.hpp"
#include "io/graphs/default_names.hpp"
#include "io/graphs/neighbour_files.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

bool has_unknown_end(const Edge& edge) {
  return edge.from == UnitNames::kUnknown || edge.to == UnitNames::kUnknown;
}

bool is_blank(const std::string& path, const Encoding& encoding) {
  constexpr std::size_t kLongestBlank = 4096;
  TextFile file(path, encoding);
  // A step that failed leaves such a file more often than a graph without edges does.
  if (file.size() == 0)
    throw InputError(
        fmt::format("{}: the file is empty; for a graph without edges, write only the line from,to", path));
  return file.size() <= kLongestBlank &&
         file.read(file.size()).find_first_not_of(" \t\r\n") == std::string::npos;
}

std::optional<std::size_t> column_named(std::span<const std::string> header,
                                        std::initializer_list<std::string_view> names) {
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (std::ranges::count(names, folded(header[column])) > 0) return column;
  }
  return std::nullopt;
}

bool names_a_distance(const std::string& name) {
  constexpr std::array<std::string_view, 6> kWords{"dist", "length", "km", "mile", "metre", "meter"};
  const std::string lower = folded(name);
  return std::ranges::any_of(
             kWords,
             [&](std::string_view word) { return lower.starts_with(word) || lower.ends_with(word); }) ||
         lower.ends_with("distance");
}

/// The columns after any row names.
EdgeColumns find_columns(const Table& table, std::vector<std::string>& notes) {
  const std::size_t first = table.header().has_row_names() ? 1 : 0;
  std::vector<std::string> unwanted;
  EdgeColumns columns = edge_columns(std::span(table.names()).subspan(first), table.path(),
                                     table.dialect().has_header ? notes : unwanted);
  columns.from += first;
  columns.to += first;
  if (columns.weight) *columns.weight += first;
  return columns;
}

/// The first line is a header if it names no unit where its ends should be, and is not numbers.
bool starts_with_header(const Communicator& comm, const std::string& path, TextFormat format,
                        const UnitNames& names) {
  format.header = true;
  const Table table(comm, path, format, {});
  const std::vector<std::string>& first = table.names();
  if (first.size() < 2 || first[0].empty()) return true;
  const std::vector<Global> found = names.find(Texts(std::vector{first[0], first[1]}));
  return std::ranges::count(found, UnitNames::kUnknown) == 2 && !looks_numeric(first[0]) &&
         !looks_numeric(first[1]);
}

/// Sets one end of each edge. In batches, so that the ids are in memory once.
void find_ends(const Table& table, std::size_t column, const UnitNames& names, Global Edge::*end,
               std::vector<Edge>& edges) {
  constexpr std::size_t kBatch = 1 << 16;
  in_batches(table.comm(), edges.size(), kBatch, [&](std::size_t first, std::size_t count) {
    Texts ids;
    for (std::size_t row = first; row < first + count; ++row) ids.push_back(table.cells(column)[row]);
    const std::vector<Global> units = names.find_ids(ids);
    for (std::size_t k = 0; k < units.size(); ++k) edges[first + k].*end = units[k];
  });
}

/// networkx ends each line with the edge's attributes, such as {} or {'weight': np.float64(0.5), 'kind':
/// 'road'}.
std::string_view weight_among_attributes(std::string_view cell) {
  if (!cell.starts_with('{') || !cell.ends_with('}')) return cell;
  constexpr std::string_view kKey = "'weight':";
  const std::size_t key = cell.find(kKey);
  if (key == std::string_view::npos) return "1";
  cell = trimmed(cell.substr(key + kKey.size()));
  // A weight in quotes is kept up to its second quote, to be refused as text.
  cell = cell.substr(0, cell.find_first_of(" ,')}", 1));
  return cell.starts_with("np.") ? cell.substr(cell.find('(') + 1) : cell;
}

}  // namespace

EdgeColumns edge_columns(std::span<const std::string> header, std::string_view source,
                         std::vector<std::string>& notes) {
  const std::optional<std::size_t> weight = column_named(header, {"weight", "weights"});
  std::vector<std::size_t> others;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (column != weight) others.push_back(column);
  }
  if (others.size() < 2) {
    throw InputError(fmt::format(
        "{}: an edge file needs two columns of unit ids, and may have a third of weights", source));
  }
  const std::optional<std::size_t> from = column_named(header, {"from", "source"});
  const std::optional<std::size_t> to = column_named(header, {"to", "target"});
  EdgeColumns columns =
      from && to ? EdgeColumns{*from, *to, weight} : EdgeColumns{others[0], others[1], weight};
  std::erase_if(others, [&](std::size_t column) {
    return column == columns.from || column == columns.to || header[column].empty();
  });
  if (weight) return columns;
  // As a weight, a distance would tie the farthest pairs hardest.
  const auto is_distance = [&](std::size_t column) { return names_a_distance(header[column]); };
  if (!others.empty() && std::ranges::all_of(others, is_distance)) {
    notes.push_back(
        fmt::format("The edges' column {} is taken for distances, not weights: each pair has the weight 1. "
                    "To use it, name it weight.",
                    in_quotes(header[others[0]])));
    return columns;
  }
  if (others.empty()) return columns;
  // A column before the ends more likely numbers the edges.
  if (others.size() > 1 || others[0] < std::max(columns.from, columns.to)) {
    throw InputError(
        fmt::format("{}: it is unclear which of its {} columns are the ends and the weight; name them from, "
                    "to and weight in a header, or keep only those",
                    source, header.size()));
  }
  columns.weight = others[0];
  notes.push_back(fmt::format("The edges' weights are the column {}.", in_quotes(header[others[0]])));
  return columns;
}

std::vector<double> read_edge_weights(Table& table, std::size_t column) {
  if (table.comm().any(table.rows() > 0 && table.cells(column)[0].ends_with('}')))
    table.rewrite(column, weight_among_attributes);
  std::vector<ColumnNeed> needs(table.names().size());
  needs[column].numbers = true;
  const Frame frame = typed_columns(table, needs);
  frame.require_filled(column, "every edge needs a weight");
  frame.check(column, frame.numbers(column), [](double weight, std::size_t /*row*/) {
    return weight < 0 ? "a weight cannot be negative" : "";
  });
  return frame.numbers(column);
}

TextFormat edge_format(const InputFiles& files) {
  TextFormat format = files.format;
  if (!format.edge_encoding.empty()) format.encoding.name = format.edge_encoding;
  format.encoding.option = "--graph-encoding";
  return format;
}

void settle_edges(const Communicator& comm, const InputFiles& files, std::vector<Edge> edges,
                  const std::function<StrayEnd(std::size_t, const Edge&)>& describe, Input& input) {
  const auto stray = std::ranges::find_if(edges, has_unknown_end);
  const Global strays = comm.count(std::count_if(stray, edges.end(), has_unknown_end));
  if (strays > 0 && !files.drop_unknown_edges) {
    std::vector<std::string> first;
    if (stray != edges.end()) {
      const StrayEnd end = describe(stray - edges.begin(), *stray);
      first = {end.name, end.place};
    }
    first = comm.gather_all(first);
    const std::string cause = (input.graph_names ? *input.graph_names : input.names).diagnose(first[0]);
    throw InputError(
        fmt::format("{}: unit {} is not in the data{}{}. To leave out the {} edge(s) with such an end, give "
                    "--drop-unknown-edges",
                    first[1], in_quotes(first[0]), cause.empty() ? "" : "; ", cause, strays));
  }
  if (strays > 0) {
    std::erase_if(edges, has_unknown_end);
    input.notes.push_back(fmt::format("Dropped {} edge(s) to units that are not in the data.", strays));
  }
  if (const Global averaged = average_directions(comm, input.names.units(), edges); averaged > 0)
    input.notes.push_back(
        fmt::format("{} edge(s) have another weight in each direction; the two are averaged.", averaged));
  input.problem.edges = std::move(edges);
}

void read_graph_file(const Communicator& comm, const InputFiles& files, Input& input) {
  if (const std::optional<NeighbourFormat> format = neighbour_format(files.edges))
    return read_neighbour_file(comm, files, *format, input);
  TextFormat format = edge_format(files);
  bool blank = false;
  comm.together([&] { blank = is_blank(files.edges, format.encoding); });
  if (comm.all(blank)) {
    input.problem.edges.emplace();
    return;
  }
  format.header = starts_with_header(comm, files.edges, format, input.names);
  Table table(comm, files.edges, format, {});
  const EdgeColumns columns = find_columns(table, input.notes);
  const std::size_t weight = columns.weight.value_or(columns.to);
  table.load({columns.from, columns.to, weight});
  input.notes.insert(input.notes.end(), table.notes().begin(), table.notes().end());
  const std::vector<double> weights =
      columns.weight ? read_edge_weights(table, weight) : std::vector<double>();
  std::vector<Edge> edges(table.rows());
  for (std::size_t row = 0; row < weights.size(); ++row) edges[row].weight = weights[row];
  find_ends(table, columns.from, input.names, &Edge::from, edges);
  find_ends(table, columns.to, input.names, &Edge::to, edges);
  const bool drops_first = starts_with_default_names(table, edges, input.names, input.notes) &&
                           Ownership(comm, edges.size()).owns(0);
  if (drops_first) edges.erase(edges.begin());
  const auto describe = [&](std::size_t position, const Edge& edge) {
    const std::size_t row = position + (drops_first ? 1 : 0);
    const std::size_t column = edge.from == UnitNames::kUnknown ? columns.from : columns.to;
    return StrayEnd{std::string(table.cells(column)[row]), table.place(row, column)};
  };
  settle_edges(comm, files, std::move(edges), describe, input);
}

}  // namespace pairfuse
