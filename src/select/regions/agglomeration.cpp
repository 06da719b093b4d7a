#include "select/regions/agglomeration.hpp"

#include <numeric>

namespace pairfuse {

Agglomeration::Agglomeration(std::size_t clusters, const std::vector<Border>& borders, Cost cost)
    : cost_(std::move(cost)),
      neighbours_(clusters),
      parent_(clusters),
      changed_at_(clusters),
      count_(clusters) {
  std::iota(parent_.begin(), parent_.end(), 0);
  for (const Border& border : borders) {
    neighbours_[border.first][border.second] = neighbours_[border.second][border.first] = border;
    offer(border);
  }
}

std::optional<std::pair<Border, double>> Agglomeration::cheapest() {
  // An offer is priced again only when it comes up, so that a large cluster does not pay for all its
  // neighbours at every merge.
  while (!queue_.empty()) {
    const Offer top = queue_.top();
    const auto found = neighbours_[top.first].find(top.second);
    if (found != neighbours_[top.first].end() &&
        top.time >= std::max(changed_at_[top.first], changed_at_[top.second])) {
      return std::pair(found->second, top.cost);
    }
    queue_.pop();
    if (found != neighbours_[top.first].end()) offer(found->second);
  }
  return std::nullopt;
}

void Agglomeration::merge(const Border& border) {
  const Local kept = border.first;
  const Local gone = border.second;
  parent_[gone] = kept;
  changed_at_[kept] = ++time_;
  --count_;
  neighbours_[kept].erase(gone);
  for (const auto& [other, old] : std::exchange(neighbours_[gone], {})) {
    if (other == kept) continue;
    neighbours_[other].erase(gone);
    Border& joined = neighbours_[kept]
                         .try_emplace(other, Border{std::min(kept, other), std::max(kept, other), 0, 0})
                         .first->second;
    joined.weight += old.weight;
    joined.edges += old.edges;
    neighbours_[other][kept] = joined;
    offer(joined);
  }
}

std::vector<Local> Agglomeration::roots() const {
  // A cluster is only ever merged into a lower one.
  std::vector<Local> found = parent_;
  for (Local& root : found) root = found[root];
  return found;
}

}  // namespace pairfuse
