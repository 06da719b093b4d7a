#pragma once

#include <string>

#include "graph/layout.hpp"
#include "pairfuse/options.hpp"
#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

/// What a checkpoint must have in common with a run that resumes it. Each gives lines of the form
/// "what value", which are the same on any number of ranks.
namespace pairfuse {

/// Every option that bears on the result, which leaves out the limit on time.
std::string fingerprint(Options options);

/// Collective. The rows and what is known of each unit, as the caller gave them. A checkpoint from before
/// `Problem::on_sphere` may have had its coordinates `latitude_first`.
std::string fingerprint(const Communicator& comm, const Ownership& units, const Problem& problem,
                        bool latitude_first = false);

/// Collective. The edges. Weights that were computed may differ in their last digits, and are left out.
std::string fingerprint(const Layout& layout, bool with_weights);

/// What differs in the lines of `now`, in words, or nothing. Lines that only one side has are no difference,
/// so that a later release may add options.
std::string first_difference(const std::string& saved, const std::string& now);

}  // namespace pairfuse
