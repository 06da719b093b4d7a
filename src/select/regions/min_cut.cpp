#include "select/regions/min_cut.hpp"

#include <utility>

#include "base/buckets.hpp"

namespace pairfuse {

// Push and relabel, in waves: find each node's distance to a deficit, and push from the farthest inward.
std::vector<bool> MinCut::solve() && {
  const Buckets arcs(heads_.size(), excess_.size(), [&](std::size_t arc) { return heads_[arc ^ 1U]; });
  std::vector<Local> distances(excess_.size());
  std::vector<Local> order;
  for (bool has_pushed = true; std::exchange(has_pushed, false);) {
    order.clear();
    for (Local node = 0; node < excess_.size(); ++node) {
      distances[node] = excess_[node] < 0 ? 0 : kNoLocal;
      if (excess_[node] < 0) order.push_back(node);
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      for (const Local arc : arcs[order[next]]) {
        if (room_[arc ^ 1U] <= 0 || distances[heads_[arc]] != kNoLocal) continue;
        distances[heads_[arc]] = distances[order[next]] + 1;
        order.push_back(heads_[arc]);
      }
    }
    for (std::size_t k = order.size(); k-- > 0;) {
      const Local node = order[k];
      for (const Local arc : arcs[node]) {
        if (!(excess_[node] > 0)) break;
        if (room_[arc] <= 0 || distances[heads_[arc]] >= distances[node]) continue;
        const double flow = std::min(excess_[node], room_[arc]);
        room_[arc] -= flow;
        room_[arc ^ 1U] += flow;
        excess_[node] -= flow;
        excess_[heads_[arc]] += flow;
        has_pushed = true;
      }
    }
  }
  std::vector<bool> sides(excess_.size());
  for (const Local node : order) sides[node] = true;
  return sides;
}

}  // namespace pairfuse
