#pragma once

#include <span>

#include "io/csv/table.hpp"
#include "io/input.hpp"

namespace pairfuse {

/// Collective. Reads `files.edges` into the input's problem.
void read_graph_file(const Communicator& comm, const InputFiles& files, Input& input);

struct EdgeColumns {
  std::size_t from = 0;
  std::size_t to = 1;
  std::optional<std::size_t> weight;
};

/// The roles of a list of edges' columns: by name where the header has the usual ones, and otherwise by
/// position. Errors begin with `source`.
EdgeColumns edge_columns(std::span<const std::string> header, std::string_view source,
                         std::vector<std::string>& notes);

/// How the graph's file is written.
TextFormat edge_format(const InputFiles& files);

/// Collective. Takes a loaded column of weights.
std::vector<double> read_edge_weights(Table& table, std::size_t column);

/// An edge's end that is not a unit, for the error that reports it.
struct StrayEnd {
  std::string name;
  std::string place;  ///< File, line and column.
};

/// Collective. Drops the edges with an end that is UnitNames::kUnknown if the user allows it, and otherwise
/// refuses the first. `describe(edge)` is called for that one. Then averages the weights that differ by
/// direction.
void settle_edges(const Communicator& comm, const InputFiles& files, std::vector<Edge> edges,
                  const std::function<StrayEnd(std::size_t, const Edge&)>& describe, Input& input);

}  // namespace pairfuse
