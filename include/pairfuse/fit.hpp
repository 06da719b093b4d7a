#pragma once

#include <string_view>

#include "pairfuse/options.hpp"
#include "pairfuse/problem.hpp"
#include "pairfuse/result.hpp"

namespace pairfuse {

/// Fits a whole problem on `Options::threads` threads, without MPI, and returns the whole result, as one rank
/// would hold it. `progress` and `stop_requested` are called on the calling thread only; a `Loss` is called
/// on all. Bad input throws InputError. Move the problem in to spare a copy of the data.
Result fit(Problem problem, const Options& options);

std::string_view version();

}  // namespace pairfuse
