#pragma once

#include "frame/new_units.hpp"
#include "io/input.hpp"

namespace pairfuse {

/// Collective. Reads the datasets of docs/files.md, with /edges unless the options give another graph.
Input read_hdf5_input(const Communicator& comm, const InputFiles& files, const Options& options);

/// Reads, on one rank, the same datasets of rows to predict.
NewRows read_new_hdf5(const std::string& path, const Encoder& encoder);

}  // namespace pairfuse
