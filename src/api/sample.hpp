#pragma once

#include "model/design.hpp"
#include "model/quadratic.hpp"
#include "pairfuse/result.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. `estimates` and `points` have a row per node. Who is drawn depends on the seed only.
Sample draw_sample(const Communicator& comm, const std::vector<Global>& unit_of_node, const Design& design,
                   const Point& estimates, const Matrix& points, std::int64_t seed);

}  // namespace pairfuse
