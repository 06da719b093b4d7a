#pragma once

#include "select/regions/search.hpp"

namespace pairfuse {

/// Collective. The noise may have a higher variance in some parts of the graph, which need not be regions.
/// Those parts are found as the regions of the logarithm of the squared innovations. Returns each node's
/// relative variance, or nothing if there is one part.
std::optional<std::vector<double>> local_variances(const RegionProblem& problem, RegionSearch& search);

}  // namespace pairfuse
