#pragma once

#include <string>

#include "io/results/output_folder.hpp"
#include "pairfuse/problem.hpp"

/// What tells one job's results from another's. The calls are collective.
namespace pairfuse {

/// A job is known by the fit's fingerprint and by this line, which is the same on any number of ranks.
std::string given_edges_line(const Communicator& comm, const Problem& problem);

/// Throws InputError if the folder holds finished results that are not known to be this job's.
void require_same_job(const Communicator& comm, const OutputFolder& folder, const std::string& job);

}  // namespace pairfuse
