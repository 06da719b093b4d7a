#pragma once

#include "select/grouped.hpp"

namespace pairfuse {

/// A partition into few clusters, all of which every rank knows.
struct ClusterTable {
  /// Collective.
  ClusterTable(const Communicator& comm, const Grouped& grouped);

  Matrix centres;
  std::vector<double> sizes;
  std::vector<Local> of_node;
};

}  // namespace pairfuse
