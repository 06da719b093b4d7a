#pragma once

#include "io/hdf5/hdf5_writer.hpp"
#include "io/input.hpp"
#include "pairfuse/result.hpp"

namespace pairfuse {

/// Raised when the meaning of anything in result.h5 changes; additions leave it as it is.
inline constexpr Global kFormatVersion = 1;

/// Collective. A dataset with a row of two unit numbers per edge.
void write_edge_ends(Hdf5Writer& file, const std::string& name, const std::vector<Edge>& edges);

/// Collective. Writes result.h5 (docs/files.md).
void write_result_file(const Communicator& comm, const std::string& path, const std::string& model,
                       const Input& input, const Result& result, const std::string& job);

}  // namespace pairfuse
