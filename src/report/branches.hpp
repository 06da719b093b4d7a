#pragma once

#include <optional>
#include <vector>

#include "report/clusters.hpp"

namespace pairfuse::report {

/// A node of the fusion tree's outline, which keeps only the merges whose smaller side is largest.
struct Branch {
  Global size = 0;
  double height = 0;
  /// Positions in the outline, both before this one; unset for a leaf.
  std::optional<std::pair<std::size_t, std::size_t>> sides = {};
  /// For a leaf of a tree that was small enough to be read whole: its units in each cluster, by position.
  std::vector<Global> members = {};
};

/// Collective. Leaves are in order from left to right, and the root is last. Empty if there is no tree.
std::vector<Branch> outline_tree(const Communicator& comm, const Result& result, const Clusters& clusters);

}  // namespace pairfuse::report
