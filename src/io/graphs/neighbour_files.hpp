#pragma once

#include "io/input.hpp"

/// Neighbours as GeoDa, PySAL, spdep and SciPy save them: GAL, GWT and Matrix Market files. The calls that
/// take a communicator are collective, and errors are InputError.
namespace pairfuse {

enum class NeighbourFormat { gal, gwt, matrix_market };

/// By the extension. Unset for a list of edges.
std::optional<NeighbourFormat> neighbour_format(const std::string& path);

/// The column of the data that the file's header says its ids come from, or nothing.
std::string neighbour_key(const Communicator& comm, const InputFiles& files, NeighbourFormat format);

/// Reads `files.edges` into the input's problem.
void read_neighbour_file(const Communicator& comm, const InputFiles& files, NeighbourFormat format,
                         Input& input);

}  // namespace pairfuse
