#pragma once

#include <functional>

#include "parallel/communicator.hpp"

namespace pairfuse {

/// Runs the program on the ranks that a launcher such as mpirun or srun started, and returns its status.
/// Without a launcher it runs alone, and MPI is never started. Processes that a launcher started together,
/// but that cannot reach each other, throw InputError: each would do the whole job, on the same files.
int run_on_launched_ranks(int argc, char** argv, const std::function<int(const Communicator&)>& program);

/// Ends all MPI ranks, after a failure that the others cannot know about.
void abort_ranks(const Communicator& comm, int status);

}  // namespace pairfuse
