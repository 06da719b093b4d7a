#include "graph/partition/ordering.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/buckets.hpp"

namespace pairfuse {
namespace {

/// True if most edges join nodes so near in memory that the second-level cache holds all between them.
bool is_local(const InteriorEdges& edges, std::size_t bytes_per_node) {
  constexpr std::size_t kCacheBytes = 512 << 10;
  constexpr std::size_t kStep = 61;
  std::size_t far = 0;
  for (std::size_t e = 0; e < edges.from.size(); e += kStep) {
    far += (edges.to[e] - edges.from[e]) * bytes_per_node > kCacheBytes ? kStep : 0;
  }
  return far <= edges.from.size() / 4;
}

struct Link {
  Local node;
  Local edge;
};

}  // namespace

Buffer<Local> order_for_locality(InteriorEdges& edges, std::size_t nodes, std::size_t bytes_per_node) {
  if (is_local(edges, bytes_per_node)) return {};
  const std::size_t count = edges.from.size();
  // The edges as given list each node's higher neighbours; only the lower ones need collecting.
  const std::vector<Local> higher_starts = run_starts(edges.from, nodes);
  std::vector<Local> starts(nodes + 2);
  for (const Local to : edges.to) ++starts[to + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Link> links(count);
  for (Local e = 0; e < count; ++e) links[starts[edges.to[e] + 1]++] = {edges.from[e], e};
  const Buffer<Local> higher = std::exchange(edges.to, {});
  edges.to.reserve(edges.from.capacity());

  // The search writes each edge when it visits the edge's lower end. One spare entry spares two branches.
  Buffer<Local> order(nodes + 1);
  Buffer<Local> position(nodes, kNoLocal);
  Buffer<Local> source(count + 1);
  edges.from.resize(count + 1);
  edges.to.resize(count + 1);
  Local placed = 0;
  Local next_root = 0;
  std::size_t written = 0;
  for (Local visit = 0; visit < nodes; ++visit) {
    if (visit == placed) {
      while (position[next_root] != kNoLocal) ++next_root;
      position[next_root] = placed;
      order[placed++] = next_root;
    }
    constexpr Local kAhead = 8;
    if (visit + kAhead < placed) {
      __builtin_prefetch(links.data() + starts[order[visit + kAhead]]);
      __builtin_prefetch(higher.data() + higher_starts[order[visit + kAhead]]);
    }
    const auto follow = [&](const Link& link) {
      const Local other = std::min(position[link.node], placed);
      position[link.node] = other;
      order[placed] = link.node;
      placed += other == placed ? 1 : 0;
      edges.from[written] = visit;
      edges.to[written] = other;
      source[written] = link.edge;
      written += other > visit ? 1 : 0;
    };
    const Local node = order[visit];
    for (Local k = starts[node]; k < starts[node + 1]; ++k) follow(links[k]);
    for (Local e = higher_starts[node]; e < higher_starts[node + 1]; ++e) follow({higher[e], e});
  }
  release(links);
  Buffer<double> weight;
  weight.reserve(edges.weight.capacity());
  weight.resize(count);
  for (std::size_t e = 0; e < count; ++e) weight[e] = edges.weight[source[e]];
  edges.weight = std::move(weight);
  edges.from.resize(count);
  edges.to.resize(count);
  order.resize(nodes);
  return order;
}

}  // namespace pairfuse
