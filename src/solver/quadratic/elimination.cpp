#include "solver/quadratic/elimination.hpp"

#include <Eigen/SparseCore>
// SparseCore must come first.
#include <Eigen/OrderingMethods>
#include <numeric>

#include "base/buckets.hpp"

namespace pairfuse {
namespace {

std::vector<Local> minimum_degree_order(std::size_t nodes, std::span<const std::pair<Local, Local>> edges) {
  const auto size = static_cast<int>(nodes);
  std::vector<Eigen::Triplet<float>> entries;
  entries.reserve(nodes + edges.size());
  // Eigen takes a node without a diagonal entry for a dense one.
  for (int node = 0; node < size; ++node) entries.emplace_back(node, node, 1);
  for (const auto& [from, to] : edges) entries.emplace_back(from, to, 1);
  Eigen::SparseMatrix<float> pattern(size, size);
  pattern.setFromTriplets(entries.begin(), entries.end());
  Eigen::AMDOrdering<int>::PermutationType order;
  Eigen::AMDOrdering<int>()(pattern, order);
  return {order.indices().begin(), order.indices().end()};
}

}  // namespace

Local Elimination::link(Local earlier, Local later) const {
  return static_cast<Local>(
      std::lower_bound(ends.begin() + starts[earlier], ends.begin() + starts[earlier + 1], later) -
      ends.begin());
}

std::optional<Elimination> plan_elimination(std::size_t nodes, std::span<const std::pair<Local, Local>> edges,
                                            std::size_t most_links) {
  Elimination plan;
  plan.node_at = minimum_degree_order(nodes, edges);
  plan.place_of.resize(nodes);
  for (Local place = 0; place < nodes; ++place) plan.place_of[plan.node_at[place]] = place;
  const auto places_of = [&](std::size_t edge) -> std::pair<Local, Local> {
    return std::minmax(plan.place_of[edges[edge].first], plan.place_of[edges[edge].second]);
  };
  const Buckets by_later(edges.size(), nodes, [&](std::size_t edge) { return places_of(edge).second; });

  // A place is linked to all on the way from its earlier neighbours up the elimination tree.
  std::vector<Local> parent(nodes, kNoLocal);
  std::vector<Local> last_reached_from(nodes);
  std::vector<Local> earlier_ends;
  std::vector<Local> later_ends;
  for (Local later = 0; later < nodes; ++later) {
    last_reached_from[later] = later;
    for (const Local edge : by_later[later]) {
      for (Local place = places_of(edge).first; last_reached_from[place] != later; place = parent[place]) {
        last_reached_from[place] = later;
        parent[place] = std::min(parent[place], later);
        earlier_ends.push_back(place);
        later_ends.push_back(later);
      }
    }
    if (later_ends.size() > most_links) return std::nullopt;
  }
  const Buckets by_earlier(earlier_ends.size(), nodes, [&](std::size_t link) { return earlier_ends[link]; });
  plan.starts = by_earlier.starts();
  plan.ends = take_rows(later_ends, by_earlier.order());
  for (Local place = 0; place < nodes; ++place) {
    const auto links = static_cast<double>(by_earlier[place].size());
    plan.products += links * (links - 1) / 2;
  }
  return plan;
}

}  // namespace pairfuse
