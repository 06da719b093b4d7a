#pragma once

#include <vector>

#include "select/path/path.hpp"

namespace pairfuse {

/// Collective. The fusion tree over the units, as this rank's rows of a SciPy linkage matrix. A merge's
/// height lies between the last λ without it and the first with it; what the path never joins is joined above
/// its end. Even a convex path can split a cluster again, which no tree can show, so a merge counts from
/// where it lasts. On the user's graph every branch is connected; on others the tree's depth is limited.
Matrix build_tree(const Fusion& fusion, const std::vector<PathFit>& path,
                  const std::vector<Global>& unit_of_node, bool is_users_graph);

/// The merges above this height join units that the graph does not connect.
inline double unjoined_height(double last_lambda) { return last_lambda > 0 ? 2 * last_lambda : 2; }

/// Why this many clusters cannot be had on the user's graph.
std::string too_few_clusters(Global clusters, Global components);

/// The size below which a branch counts as outliers rather than as one of this many clusters.
inline Global default_least_size(Global units, Global clusters) {
  constexpr Global kTimesBelowMean = 20;
  return std::max<Global>(1, units / (kTimesBelowMean * clusters));
}

/// `cut_linkage` for a tree that one rank has whole, with clusters numbered by their first units.
std::vector<Global> cut_tree(const Matrix& linkage, Global clusters, Global least_size,
                             double joined_above = std::numeric_limits<double>::infinity());

}  // namespace pairfuse
