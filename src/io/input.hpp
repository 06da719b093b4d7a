#pragma once

#include <string>
#include <vector>

#include "frame/problem.hpp"
#include "io/csv/dialect.hpp"

namespace pairfuse {

struct InputFiles {
  std::string data;
  std::string edges;  ///< Empty for none.
  bool drop_unknown_edges = false;
  TextFormat format;
  ColumnRoles roles;
};

/// Collective. The column that the edge file says its ids come from, or nothing.
std::string graph_key(const Communicator& comm, const InputFiles& files);

/// Collective. Reads a table or an HDF5 file, and the edge file if there is one. Errors are InputError.
Input read_input(const Communicator& comm, const InputFiles& files, const Options& options);

}  // namespace pairfuse
