#include "solver/quadratic/wavefront.hpp"

#include <algorithm>
#include <utility>

#include "solver/kernels/sweep.hpp"

namespace pairfuse {
namespace {

/// The leading sweep advances by this many nodes at a time.
constexpr std::size_t kNodesPerAdvance = 512;
/// Beyond this many sweeps in a pass, memory no longer limits their speed.
constexpr std::size_t kMostStages = 8;
/// What the sweeps of a pass may have in use between them: a core's usual share of the last-level cache.
constexpr std::size_t kCacheBytes = 4 << 20;

std::size_t round_down(std::size_t count, std::size_t multiple) { return count / multiple * multiple; }

/// The longest range of owned nodes that no edge from `first_edge` on touches.
Wavefront::Range longest_untouched(const LocalGraph& graph, std::size_t first_edge) {
  std::vector<bool> is_touched(graph.padded_nodes() / kBlock);
  for (std::size_t edge = first_edge; edge < graph.edges(); ++edge)
    is_touched[graph.from()[edge] / kBlock] = is_touched[graph.to()[edge] / kBlock] = true;
  Wavefront::Range longest;
  for (std::size_t begin = 0, end = kBlock; end <= graph.owned(); end += kBlock) {
    if (is_touched[end / kBlock - 1]) begin = end;
    if (end - begin > longest.end - longest.begin) longest = {begin, end};
  }
  return longest;
}

}  // namespace

Wavefront::Wavefront(const LocalGraph& graph, std::size_t row_bytes) {
  const std::size_t chunks = graph.interior() / kEdgeChunk;
  const std::size_t all_nodes = round_up(graph.owned(), kBlock);
  above_.assign(chunks + 1, 0);
  below_.assign(chunks + 1, static_cast<Local>(all_nodes));
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    Local lowest = kNoLocal;
    Local highest = 0;
    for (std::size_t edge = chunk * kEdgeChunk; edge < (chunk + 1) * kEdgeChunk; ++edge) {
      lowest = std::min(lowest, std::min(graph.from()[edge], graph.to()[edge]));
      highest = std::max(highest, std::max(graph.from()[edge], graph.to()[edge]));
    }
    below_[chunk] = static_cast<Local>(round_down(lowest, kBlock));
    above_[chunk + 1] = std::max(above_[chunk], static_cast<Local>(round_up(highest + 1, kBlock)));
  }
  std::size_t bandwidths = 0;
  for (std::size_t chunk = chunks; chunk-- > 0;) {
    below_[chunk] = std::min(below_[chunk], below_[chunk + 1]);
    bandwidths += above_[chunk + 1] - below_[chunk];
  }
  // A node has four rows. An edge has one, two ends, a step and a capacity.
  const std::size_t node_bytes =
      4 * row_bytes + (row_bytes + 16) * graph.interior() / std::max<std::size_t>(graph.owned(), 1);
  const std::size_t lag = kNodesPerAdvance + bandwidths / std::max<std::size_t>(chunks, 1);
  std::size_t depth = std::clamp<std::size_t>(kCacheBytes / (lag * node_bytes), 1, kMostStages);

  const Range free = longest_untouched(graph, chunks * kEdgeChunk);
  for (Range nodes{0, all_nodes}; stages_.size() < depth;) {
    const std::size_t first =
        std::min<std::size_t>(std::ranges::lower_bound(below_, nodes.begin) - below_.begin(), chunks);
    const std::size_t end =
        std::max<std::size_t>(std::ranges::upper_bound(above_, nodes.end) - above_.begin() - 1, first);
    stages_.push_back({nodes, {first * kEdgeChunk, end * kEdgeChunk}});
    // The next sweep can move the nodes whose edges have all been served.
    nodes.begin = std::max({nodes.begin, free.begin, std::size_t{above_[first]}});
    nodes.end = std::min({nodes.end, free.end, std::size_t{below_[end]}});
    if (nodes.end <= nodes.begin) break;
  }
}

void Wavefront::pass(std::size_t sweeps, const Step& step_nodes, const Step& step_edges) const {
  std::vector<Stage> left(stages_.begin(), stages_.begin() + static_cast<std::ptrdiff_t>(sweeps));
  for (std::size_t front = 0; front < stages_[0].nodes.end;) {
    front += kNodesPerAdvance;
    std::size_t ready = front;  // Below this, the nodes have all their forces from the sweep before.
    for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
      auto& [nodes, edges] = left[sweep];
      if (const std::size_t end = std::min(ready, nodes.end); end > nodes.begin)
        step_nodes(sweep, {std::exchange(nodes.begin, end), end});
      std::size_t end = edges.begin;
      while (end < edges.end && above_[end / kEdgeChunk + 1] <= nodes.begin) end += kEdgeChunk;
      if (end > edges.begin) step_edges(sweep, {std::exchange(edges.begin, end), end});
      ready = std::min<std::size_t>(ready, below_[end / kEdgeChunk]);
    }
  }
}

}  // namespace pairfuse
