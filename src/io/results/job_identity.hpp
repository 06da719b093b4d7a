#pragma once

#include <string>

#include "io/results/output_folder.hpp"
#include "pairfuse/options.hpp"
#include "pairfuse/problem.hpp"

/// What tells one job's results from another's. The calls are collective.
namespace pairfuse {

/// Lines on the options, the data and the edges given, which are the same on any number of ranks.
std::string identify_job(const Communicator& comm, const Options& options, const Problem& problem);

/// Throws InputError if the folder holds finished results that are not known to be this job's.
void require_same_job(const Communicator& comm, const OutputFolder& folder, const std::string& job);

}  // namespace pairfuse
