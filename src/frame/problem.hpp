#pragma once

#include "frame/encoder.hpp"
#include "frame/units.hpp"

namespace pairfuse {

/// One rank's share of the data of a fit, and what is needed to speak of them.
struct Input {
  Problem problem;
  UnitNames names;
  Global rows = 0;
  /// What was chosen or left out, for the user to see.
  std::vector<std::string> notes = {};
  Encoder encoder = {};
  /// A time as the user would write it. Unset for plain numbers.
  std::function<std::string(double)> time_text = nullptr;
  /// The same units by their names in `ColumnRoles::graph_key`, if the data have that column.
  std::optional<UnitNames> graph_names = {};
};

inline std::string note_on_dropped_rows(Global count) {
  return "Dropped " + std::to_string(count) + " row(s) with a missing value.";
}

/// Collective. Fits an encoder to the frame, and applies it. The options and roles must be valid. `has_edges`
/// says that the caller will add a graph, in which a unit without complete rows still joins its neighbours.
/// Errors are InputError.
Input make_problem(Frame frame, const ColumnRoles& roles, const Options& options, bool has_edges);

}  // namespace pairfuse
