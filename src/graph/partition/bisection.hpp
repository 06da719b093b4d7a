#pragma once

#include <vector>

#include "pairfuse/matrix.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. A rank for each point, such that ranks get boxes of about equal work. The cuts are chosen on a
/// sample, across the axis along which the fewest points lie near the cut. Empty `work` counts points.
std::vector<int> bisect(const Communicator& comm, const Ownership& units, const Matrix& points,
                        const std::vector<double>& work);

}  // namespace pairfuse
