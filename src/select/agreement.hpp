#pragma once

#include "graph/components.hpp"
#include "pairfuse/result.hpp"

/// Descriptions of a finished partition. All calls are collective.
namespace pairfuse {

/// `points` has a row of `p` numbers or more per node. Rousseeuw's silhouette takes a sample of about 2,000
/// nodes, drawn by `seed` and their units.
Silhouettes find_silhouettes(const Communicator& comm, const Partition& clusters, const Matrix& points,
                             std::size_t p, const std::vector<Global>& unit_of_node, std::int64_t seed);

/// `truth` has any integer per node.
Agreement find_agreement(const Communicator& comm, const Ownership& nodes, const Partition& clusters,
                         const std::vector<Global>& truth);

}  // namespace pairfuse
