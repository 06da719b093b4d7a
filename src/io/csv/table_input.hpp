#pragma once

#include "frame/new_units.hpp"
#include "io/input.hpp"

namespace pairfuse {

/// Collective. Reads a text table, but not the edge file.
Input read_table_input(const Communicator& comm, const InputFiles& files, const Options& options);

/// Reads, on one rank, a text table of rows to predict.
NewRows read_new_table(const InputFiles& files, const Encoder& encoder);

}  // namespace pairfuse
