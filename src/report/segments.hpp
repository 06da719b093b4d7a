#pragma once

#include "report/run_facts.hpp"

namespace pairfuse {

/// A unit on a chain.
struct Place {
  Global position = 0;
  std::string name;
  double time = 0;  ///< NaN if the units have none.
};

/// A `Segment` with its units looked up.
struct NamedSegment {
  Global cluster = 0;
  Place first;
  Place last;
  Place earliest_first;
  Place latest_first;
  double probability = 1;
};

/// Collective. The result's segments in the chain's order, alike on all ranks.
std::vector<NamedSegment> name_segments(const Communicator& comm, const Result& result,
                                        const UnitName& name_of);

}  // namespace pairfuse
