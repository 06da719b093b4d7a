#pragma once

#include <functional>

#include "parallel/communicator.hpp"

namespace pairfuse {

/// Runs `body` on this many ranks, as threads of this process. Rank 0 is the calling thread. Once all have
/// ended, the lowest rank's exception is thrown again. A rank that waits for one that has ended throws too,
/// so a destructor must not communicate.
void run_on_threads(int ranks, const std::function<void(const Communicator&)>& body);

/// The cores that this process may use, by its affinity, its control group's quota and OMP_NUM_THREADS.
int usable_cores();

}  // namespace pairfuse
