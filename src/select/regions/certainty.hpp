#pragma once

#include "pairfuse/evidence.hpp"
#include "select/regions/atoms.hpp"

namespace pairfuse {

/// Collective. Sets each node's probability and, on a chain, the segments. `atoms` are weighted by the fit's
/// noise.
void add_certainty(const RegionProblem& problem, const Atoms& atoms, const RegionFit& fit,
                   const std::vector<Global>& unit_of_node, Evidence& evidence);

}  // namespace pairfuse
