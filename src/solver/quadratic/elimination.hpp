#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.hpp"

namespace pairfuse {

/// The pattern of a sparse Cholesky factor. Eliminating a node links all its neighbours that are still left,
/// so the links are the graph's edges and that fill. Nodes are named by their place in the order.
struct Elimination {
  /// The link between two places, which must exist.
  [[nodiscard]] Local link(Local earlier, Local later) const;

  std::vector<Local> node_at;
  std::vector<Local> place_of;
  std::vector<Local> starts;  ///< Place v has the links from starts[v] to starts[v + 1],
  std::vector<Local> ends;    ///< which lead to these later places, in rising order.
  double products = 0;        ///< Of two blocks, in one factorisation.
};

/// Orders the nodes by approximate minimum degree. Unset if there would be more than `most_links`.
std::optional<Elimination> plan_elimination(std::size_t nodes, std::span<const std::pair<Local, Local>> edges,
                                            std::size_t most_links);

}  // namespace pairfuse
