#pragma once

#include "pairfuse/evidence.hpp"
#include "select/regions/blocks.hpp"

namespace pairfuse {

/// Collective. Sets each node's probability and, on a chain, the segments. `blocks` are weighted by the fit's
/// noise. Returns the number of breaks at which a series drifts rather than jumps.
std::size_t add_certainty(const RegionProblem& problem, const Blocks& blocks, const RegionFit& fit,
                          const std::vector<Global>& unit_of_node, Evidence& evidence);

}  // namespace pairfuse
