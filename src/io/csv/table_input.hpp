#pragma once

#include "io/input.hpp"

namespace pairfuse {

/// Collective. The problem in a text table.
Input read_table_input(const Communicator& comm, const InputFiles& files, const Options& options);

}  // namespace pairfuse
