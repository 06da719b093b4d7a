#pragma once

#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. The bytes of physical memory on all the job's machines.
double total_memory(const Communicator& comm);

/// The most memory that this process has had resident, in bytes.
Global peak_resident_bytes();

}  // namespace pairfuse
