#pragma once

#include "parallel/communicator.hpp"

namespace pairfuse::test {

/// From now on each test runs on this many threads at once, each with a fixture of its own.
void run_each_test_on_threads(int ranks);

/// This thread's communicator within such a test, and otherwise null.
const Communicator* thread_rank();

}  // namespace pairfuse::test
