#pragma once

#include "io/hdf5/hdf5_reader.hpp"
#include "io/input.hpp"

namespace pairfuse {

/// Collective. Reads /edges and /weights into the input's problem.
void read_hdf5_edges(const Communicator& comm, const InputFiles& files, const Hdf5Reader& file, Input& input);

}  // namespace pairfuse
