#pragma once

#include <string>
#include <vector>

#include "io/csv/dialect.hpp"
#include "io/units.hpp"
#include "pairfuse/options.hpp"
#include "pairfuse/problem.hpp"
#include "pairfuse/roles.hpp"

namespace pairfuse {

struct InputFiles {
  std::string data;
  std::string edges;  ///< Empty for none.
  bool drop_unknown_edges = false;
  TextFormat format;
  ColumnRoles roles;
};

/// One rank's share of what was read.
struct Input {
  Problem problem;
  UnitNames names;
  Global rows = 0;
  /// What the reader chose or left out, for the user to see.
  std::vector<std::string> notes;
  /// column=level for the level of each text covariate that has no dummy.
  std::vector<std::string> base_levels;
  /// HDF5 input had /offset, for which no option names a column.
  bool has_offset_dataset = false;
};

inline std::string note_on_dropped_rows(Global count) {
  return "Dropped " + std::to_string(count) + " row(s) with a missing value.";
}

/// Collective. Reads a table or an HDF5 file, and the edge file if there is one. Errors are InputError.
Input read_input(const Communicator& comm, const InputFiles& files, const Options& options);

}  // namespace pairfuse
