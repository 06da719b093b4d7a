#pragma once

#include "select/regions/noise.hpp"

namespace pairfuse {

/// Collective. A rounded value stands for an interval. Taken as a point, a run of ties would have no variance
/// and an infinite likelihood. This gives what to add to each residual of the pooled fit: a seeded uniform
/// draw over the width that the ties between neighbours suggest.
Matrix jitter(const RegionProblem& problem, const Predecessors& predecessors, const Residuals& pooled);

}  // namespace pairfuse
