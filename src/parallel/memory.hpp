#pragma once

#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. The bytes of memory that the job may use, over all its machines.
double total_memory(const Communicator& comm);

/// The most memory that this process has had resident, in bytes.
Global peak_resident_bytes();

/// Collective. Refuses a graph of this many edges that could not be solved in the memory there is.
void require_room(const Communicator& comm, double edges, std::size_t stride);

}  // namespace pairfuse
