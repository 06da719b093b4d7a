#pragma once

#include "select/refinement.hpp"

namespace pairfuse {

/// Collective. The partition of points on a graph of their values.
inline std::optional<Choice> cluster_points(const SelectionProblem& problem, const Matrix& /*tree*/) {
  return refine_freely(problem);
}

}  // namespace pairfuse
