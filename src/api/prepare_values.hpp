#pragma once

#include "api/standardise.hpp"

namespace pairfuse {

/// Collective. The part of `prepare_rows` for the values of `means`.
void prepare_values(const Communicator& comm, const Options& options, Problem& problem, Prepared& prepared);

}  // namespace pairfuse
