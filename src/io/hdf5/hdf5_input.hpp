#pragma once

#include "io/input.hpp"

namespace pairfuse {

/// Collective. The problem in an HDF5 file (docs/files.md).
Input read_hdf5_input(const Communicator& comm, const InputFiles& files, const Options& options);

}  // namespace pairfuse
