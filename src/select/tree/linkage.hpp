#pragma once

#include <compare>
#include <limits>
#include <vector>

#include "pairfuse/matrix.hpp"
#include "parallel/ownership.hpp"

/// A tree as a SciPy linkage matrix, of which each rank has a run of rows. All calls are collective.
namespace pairfuse {

/// An offer to join two units' branches. Offers are taken in rising order.
struct Link {
  std::uint32_t stage;
  float distance;
  Global from, to;

  auto operator<=>(const Link&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// The tree that Kruskal's algorithm makes of links that connect all units. The merges of stage k are spaced
/// evenly above heights[k], up to heights[k + 1].
Matrix make_linkage(const Communicator& comm, Global units, std::vector<Link> links,
                    const std::vector<double>& heights);

/// A label for each of the owned units, in exactly this many clusters: the highest merges are undone, but for
/// those that would set apart fewer than `least_size` units, as long as there are others. Merges above
/// `joined_above` are always undone first.
std::vector<Global> cut_linkage(const Communicator& comm, const Ownership& units, const Matrix& linkage,
                                Global clusters, Global least_size, double joined_above);

}  // namespace pairfuse
