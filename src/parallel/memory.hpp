#pragma once

#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. The bytes of memory that the job may use, over all its machines.
double total_memory(const Communicator& comm);

/// The most memory that this process has had resident, in bytes.
Global peak_resident_bytes();

}  // namespace pairfuse
