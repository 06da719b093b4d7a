#pragma once

#include "pairfuse/simulation.hpp"
#include "parallel/ownership.hpp"

/// Simulated data as input for `fit`. Both calls are collective.
namespace pairfuse {

void write_simulation_hdf5(const Communicator& comm, const std::string& path, const Ownership& units,
                           const Simulated& data);

/// Edges, if there are any, go to `edge_path`.
void write_simulation_table(const Communicator& comm, const std::string& path, const std::string& edge_path,
                            const Ownership& units, const Simulated& data);

}  // namespace pairfuse
