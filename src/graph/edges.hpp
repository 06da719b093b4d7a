#pragma once

#include <vector>

#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. Puts edges in canonical form: from < to, on the rank that owns `from`, sorted, each once.
/// Returns how many self-loops were dropped. Throws InputError for an edge that makes no sense.
Global canonicalise(const Communicator& comm, const Ownership& units, std::vector<Edge>& edges);

}  // namespace pairfuse
