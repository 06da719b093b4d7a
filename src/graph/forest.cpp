#include "graph/forest.hpp"

namespace pairfuse {

std::optional<Forest> find_forest(std::size_t nodes, std::span<const Local> from, std::span<const Local> to) {
  // Leaves are taken off one by one. The exclusive or of a leaf's edges is its only edge.
  struct Incidence {
    Local degree;
    Local edges;
  };
  Buffer<Incidence> left(nodes, {0, 0});
  Forest forest;
  for (Local edge = 0; edge < from.size(); ++edge) {
    for (const Local end : {from[edge], to[edge]}) {
      left[end] = {left[end].degree + 1, left[end].edges ^ edge};
      forest.is_chains &= left[end].degree <= 2;
    }
  }
  forest.branches.resize(nodes);
  std::size_t count = 0;
  for (Local first = 0; first < nodes; ++first) {
    for (Local node = first; left[node].degree <= 1;) {
      const auto [degree, edge] = std::exchange(left[node], {kNoLocal, 0});
      forest.branches[count++] = {node, degree == 0 ? kNoLocal : edge};
      if (degree == 0) break;
      node ^= from[edge] ^ to[edge];
      left[node] = {left[node].degree - 1, left[node].edges ^ edge};
    }
  }
  return count == nodes ? std::optional(std::move(forest)) : std::nullopt;
}

}  // namespace pairfuse
