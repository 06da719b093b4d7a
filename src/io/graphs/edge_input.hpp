#pragma once

#include "io/input.hpp"

namespace pairfuse {

/// Collective. Reads `files.edges` into the input's problem.
void read_edge_file(const Communicator& comm, const InputFiles& files, Input& input);

/// An edge's end that is not a unit, for the error that reports it.
struct StrayEnd {
  std::string name;
  std::string place;  ///< File, line and column.
};

/// Collective. Drops the edges with an end that is UnitNames::kUnknown if the user allows it, and otherwise
/// refuses the first. `describe(edge)` is called for that one.
void settle_unknown_ends(const Communicator& comm, const InputFiles& files, std::vector<Edge> edges,
                         const std::function<StrayEnd(std::size_t, const Edge&)>& describe, Input& input);

}  // namespace pairfuse
