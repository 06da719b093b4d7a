#pragma once

#include "select/regions/search.hpp"

namespace pairfuse {

/// Regions of each coefficient on its own, as the l1 penalty has them.
struct TermRegions {
  RegionFit fit;                 ///< Its regions are the connected sets on which no coefficient changes.
  std::vector<Local> of_region;  ///< A row per region of `fit`, with its region for each coefficient.
};

/// Collective. Starts from the search's best regions, and searches one coefficient at a time with the others
/// held. `per_region` is the cost of a region of one coefficient. Unless `may_split`, regions only merge.
TermRegions term_regions(const RegionProblem& problem, RegionSearch& search, double per_region,
                         bool may_split);

}  // namespace pairfuse
