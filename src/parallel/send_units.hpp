#pragma once

#include <vector>

#include "pairfuse/problem.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. Sends each unit's rows to the rank given for it.
Rows send_units(const Communicator& comm, Rows rows, const std::vector<int>& ranks);

}  // namespace pairfuse
