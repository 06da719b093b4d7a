#include "io/graphs/neighbour_files.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "io/file_kinds.hpp"
#include "io/graphs/edge_input.hpp"
#include "io/graphs/neighbour_list.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

struct Ends {
  std::vector<Global> from;
  std::vector<Global> to;
};

/// Unset if the units have no names, or if no id is one of them and the file has an area for each unit.
std::optional<Ends> ends_by_name(const Communicator& comm, const NeighbourList& list, const Input& input) {
  const UnitNames& names = input.graph_names ? *input.graph_names : input.names;
  if (names.are_numbers()) return std::nullopt;
  Ends ends{names.find_ids(list.from), names.find_ids(list.to)};
  const auto is_known = [](Global unit) { return unit != UnitNames::kUnknown; };
  const bool has_names =
      comm.any(std::ranges::any_of(ends.from, is_known) || std::ranges::any_of(ends.to, is_known));
  if (has_names || input.graph_names || list.areas != names.units().total()) return ends;
  return std::nullopt;
}

/// The ids number the units in the data's order. Only a Matrix Market file is sure to count from 1.
Ends ends_by_position(const Communicator& comm, const std::string& path, const NeighbourList& list,
                      bool may_count_from_zero, Input& input) {
  const Global units = input.names.units().total();
  if (list.areas.value_or(units) != units) {
    throw InputError(fmt::format("{}: its ids number {} units in order, but the data have {}", path,
                                 list.areas.value_or(0), units));
  }
  const auto numbers = [](const Texts& ids) {
    std::vector<Global> values(ids.size());
    for (std::size_t k = 0; k < ids.size(); ++k) values[k] = whole_number(ids[k]).value_or(-1);
    return values;
  };
  Ends ends{numbers(list.from), numbers(list.to)};
  const bool has_zero =
      list.has_zero || std::ranges::count(ends.from, 0) + std::ranges::count(ends.to, 0) > 0;
  const Global first = may_count_from_zero && comm.any(has_zero) ? 0 : 1;
  comm.together([&] {
    for (std::size_t k = 0; k < list.lines.size(); ++k) {
      for (const auto& [unit, id] :
           {std::pair(&ends.from[k], list.from[k]), std::pair(&ends.to[k], list.to[k])}) {
        *unit -= first;
        if (*unit >= 0 && *unit < units) continue;
        refuse_line(
            path, list.lines[k],
            fmt::format(
                "{} is no number from {} to {}{}", in_quotes(id), first, first + units - 1,
                may_count_from_zero ? ", nor a unit's name; give --unit the column of the file's ids" : ""));
      }
    }
  });
  input.notes.push_back(
      fmt::format("The ids in {} are taken to number the units from {}, in the data's order.", path, first));
  return ends;
}

}  // namespace

std::optional<NeighbourFormat> neighbour_format(const std::string& path) {
  const std::string extension = content_extension(path);
  if (extension == ".gal") return NeighbourFormat::gal;
  if (extension == ".gwt") return NeighbourFormat::gwt;
  if (extension == ".mtx") return NeighbourFormat::matrix_market;
  return std::nullopt;
}

std::string neighbour_key(const Communicator& comm, const InputFiles& files, NeighbourFormat format) {
  if (format == NeighbourFormat::matrix_market) return "";
  const std::optional<AreaHeader> header =
      area_header(first_lines(comm, files.edges, edge_format(files), 1)[0]);
  return header ? header->key : "";
}

void read_neighbour_file(const Communicator& comm, const InputFiles& files, NeighbourFormat format,
                         Input& input) {
  const bool is_matrix = format == NeighbourFormat::matrix_market;
  const auto read = is_matrix ? read_matrix_market : format == NeighbourFormat::gal ? read_gal : read_gwt;
  TextFormat text_format = edge_format(files);
  text_format.decimal_mark = '.';
  const NeighbourList list = read(comm, files.edges, text_format);
  input.notes.insert(input.notes.end(), list.notes.begin(), list.notes.end());
  std::optional<Ends> named = is_matrix ? std::nullopt : ends_by_name(comm, list, input);
  const Ends ends = named ? std::move(*named) : ends_by_position(comm, files.edges, list, !is_matrix, input);

  std::vector<Edge> edges;
  for (std::size_t k = 0; k < ends.from.size(); ++k) {
    const double weight = list.weights.empty() ? 1 : list.weights[k];
    if (weight > 0) edges.push_back({ends.from[k], ends.to[k], weight});
  }
  // Only a matrix has zeros to leave out, and it has no unknown ends.
  const auto describe = [&](std::size_t k, const Edge& edge) {
    return StrayEnd{std::string(edge.from == UnitNames::kUnknown ? list.from[k] : list.to[k]),
                    fmt::format("{}, line {}", files.edges, list.lines[k])};
  };
  settle_edges(comm, files, std::move(edges), describe, input);
}

}  // namespace pairfuse
