#pragma once

#include "select/refinement.hpp"

namespace pairfuse {

/// Collective. The partition with the least `bic` or `mbic`.
inline std::optional<Choice> best_hard_partition(const SelectionProblem& problem) {
  return refine_freely(problem);
}

}  // namespace pairfuse
