#include "graph/contraction.hpp"

#include <bit>
#include <numeric>

#include "graph/components.hpp"

namespace pairfuse {
namespace {

/// A whole number that grows with a positive number, and is not 0.
std::uint32_t rank_of(float value) { return std::bit_cast<std::uint32_t>(value); }
std::uint32_t rank_of(double value) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value) >> 32);
}

/// Interior coarse edges, found by grouping the crossings on their lower aggregate.
void merge_interior(const LocalGraph& graph, const Aggregates& aggregates, const std::uint8_t* states,
                    Buffer<Local>& from, Buffer<Local>& to, Buffer<Crossing>& crossings) {
  const Local* of_node = aggregates.of_node.data();
  // The crossings stay in the fine edges' order, so that passes over them stream the larger level.
  Buffer<Local> kept(graph.interior() + 1);
  std::size_t count = 0;
  for (std::size_t edge = 0; edge < graph.interior(); ++edge) {
    kept[count] = static_cast<Local>(edge);
    count += static_cast<std::size_t>(of_node[graph.from()[edge]] != of_node[graph.to()[edge]]) &
             static_cast<std::size_t>(states[edge] != kDropped);
  }
  crossings.reserve(count + graph.edges() - graph.interior());
  crossings.resize(count);
  for (std::size_t k = 0; k < count; ++k) crossings[k].fine = kept[k];
  release(kept);
  std::vector<Local> starts(aggregates.count + 2);
  for (const Crossing& crossing : crossings)
    ++starts[std::min(of_node[graph.from()[crossing.fine]], of_node[graph.to()[crossing.fine]]) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  struct Entry {
    Local crossing;
    Local higher : 31;
    Local reversed : 1;
  };
  Buffer<Entry> by_lower(count);
  for (Local k = 0; k < count; ++k) {
    const Local a = of_node[graph.from()[crossings[k].fine]];
    const Local b = of_node[graph.to()[crossings[k].fine]];
    by_lower[starts[std::min(a, b) + 1]++] = {k, std::max(a, b), a > b ? 1U : 0U};
  }

  // `latest` holds, for each higher aggregate, the last coarse edge to it plus one.
  std::vector<Local> latest(aggregates.count);
  from.resize(count + 1);
  to.resize(count + 1);
  Local edges = 0;
  for (Local lower = 0; lower < aggregates.count; ++lower) {
    const Local first_edge = edges;
    for (Local k = starts[lower]; k < starts[lower + 1]; ++k) {
      const Entry entry = by_lower[k];
      const Local higher = entry.higher;
      const bool is_new = latest[higher] <= first_edge;
      from[edges] = lower;
      to[edges] = higher;
      edges += is_new ? 1 : 0;
      const Local found = is_new ? edges : latest[higher];
      latest[higher] = found;
      crossings[entry.crossing].coarse = found - 1;
      crossings[entry.crossing].reversed = entry.reversed;
    }
  }
  release(by_lower);
  for (Buffer<Local>* ends : {&from, &to}) {
    ends->resize(edges + kBlock);
    ends->shrink_to_fit();
    ends->resize(edges);
  }
}

std::vector<CutEdge> merge_cut(const LocalGraph& graph, const Ownership& coarse_nodes,
                               const Aggregates& aggregates, const std::uint8_t* states,
                               std::size_t first_coarse, Buffer<Crossing>& crossings) {
  Buffer<Global> ids(graph.padded_nodes());
  std::vector<std::int8_t> kept(states + graph.interior(), states + graph.edges());
  graph.mirror_cut(kept.data(), 1);
  for (std::size_t edge = graph.interior(); edge < graph.edges(); ++edge) {
    ids[graph.from()[edge]] = coarse_nodes.global(aggregates.of_node[graph.from()[edge]]);
  }
  graph.halo().update(ids.data());
  std::vector<CutEdge> cut;
  for (std::size_t edge = graph.interior(); edge < graph.edges(); ++edge) {
    if (kept[edge - graph.interior()] == 0) continue;
    cut.push_back({aggregates.of_node[graph.from()[edge]], static_cast<Local>(edge), ids[graph.to()[edge]]});
  }
  sort_cut_edges(coarse_nodes, cut);
  std::size_t distinct = 0;
  for (const CutEdge edge : cut) {
    if (distinct == 0 || edge.from != cut[distinct - 1].from || edge.to != cut[distinct - 1].to)
      cut[distinct++] = edge;
    crossings.push_back({edge.tag, static_cast<Local>(first_coarse + distinct - 1), 0});
  }
  cut.resize(distinct);
  return cut;
}

}  // namespace

template <class Real>
Aggregates aggregate_stars(const LocalGraph& graph, const std::uint8_t* states, EdgeState least,
                           const Real* capacity) {
  // All that enters or leaves a node passes along its branch, so that must be one of its strongest edges.
  constexpr Real kStrongShare = 0.5;
  const Local* from = graph.from();
  const Local* to = graph.to();
  // Each node's strongest edge: its rank in the upper half and its number in the lower, or 0 for none.
  Buffer<std::uint64_t> strongest(graph.owned(), 0);
  Buffer<Local> runs(graph.interior() + 1);  // Where the first end changes.
  std::size_t run_count = 0;
  for (Local edge = 0, last = kNoLocal; edge < graph.interior(); last = from[edge++]) {
    const std::uint64_t key = std::uint64_t{rank_of(capacity[edge])} << 32 | edge;
    const std::uint64_t offer = key & -static_cast<std::uint64_t>(states[edge] >= least);
    strongest[from[edge]] = std::max(strongest[from[edge]], offer);
    strongest[to[edge]] = std::max(strongest[to[edge]], offer);
    runs[run_count] = edge;
    run_count += static_cast<std::size_t>(from[edge] != last);
  }
  runs[run_count] = static_cast<Local>(graph.interior());
  Buffer<Local> centre(graph.owned());
  std::iota(centre.begin(), centre.end(), 0);
  Aggregates aggregates{Buffer<Local>(graph.owned()), 0, Buffer<Aggregates::Branch>(graph.owned() + 1)};
  std::size_t branches = 0;
  // A node that is still free takes its free neighbours. Whether one qualifies cannot be predicted, so
  // there is no branch on it. A node that is taken has no strongest edge any more.
  for (std::size_t run = 0; run < run_count; ++run) {
    const Local a = from[runs[run]];
    if (centre[a] != a) continue;
    const std::size_t before = branches;
    for (Local edge = runs[run]; edge < runs[run + 1]; ++edge) {
      const Local b = to[edge];
      const Local joins = static_cast<Local>(strongest[b] != 0) & static_cast<Local>(states[edge] >= least) &
                          static_cast<Local>(rank_of(capacity[edge] / kStrongShare) >= strongest[b] >> 32);
      centre[b] += joins * (a - b);
      strongest[b] &= std::uint64_t{joins} - 1;
      aggregates.branches[branches] = {edge, b};
      branches += joins;
    }
    strongest[a] &= -static_cast<std::uint64_t>(branches == before);
  }
  for (Local node = 0; node < graph.owned(); ++node) {
    if (strongest[node] != 0) {
      const auto edge = static_cast<Local>(strongest[node]);
      const Local parent = from[edge] ^ to[edge] ^ node;
      centre[node] = centre[parent];
      strongest[parent] = 0;
      aggregates.branches[branches++] = {edge, node};
    }
    aggregates.of_node[node] = aggregates.count;
    aggregates.count += static_cast<Local>(centre[node] == node);
  }
  aggregates.branches.resize(branches);
  std::ranges::reverse(aggregates.branches);
  for (Local node = 0; node < graph.owned(); ++node)
    aggregates.of_node[node] = aggregates.of_node[centre[node]];
  return aggregates;
}

template Aggregates aggregate_stars(const LocalGraph&, const std::uint8_t*, EdgeState, const float*);
template Aggregates aggregate_stars(const LocalGraph&, const std::uint8_t*, EdgeState, const double*);

Aggregates aggregate_whole(const LocalGraph& graph, const std::uint8_t* states) {
  std::vector<Local> roots;
  Buffer<Local> of_node =
      unite_interior(graph, [&](std::size_t edge) { return states[edge] == kSlack; }).number(roots);
  return {std::move(of_node), static_cast<Local>(roots.size()), {}};
}

Contraction contract(const LocalGraph& graph, Aggregates aggregates, const std::uint8_t* states) {
  const Ownership nodes(graph.comm(), aggregates.count);
  Buffer<Local> from;
  Buffer<Local> to;
  Buffer<Crossing> crossings;
  merge_interior(graph, aggregates, states, from, to, crossings);
  const std::vector<CutEdge> cut = merge_cut(graph, nodes, aggregates, states, from.size(), crossings);
  return {LocalGraph(graph.comm(), nodes, std::move(from), std::move(to), cut), std::move(aggregates.of_node),
          std::move(crossings)};
}

LocalGraph replicate(const LocalGraph& graph) {
  const std::vector<Global> ids = graph.with_ghosts(graph.nodes().ids());
  const auto gather_ends = [&](const Local* ends) {
    std::vector<Local> mine(graph.own_edges());
    for (std::size_t k = 0; k < mine.size(); ++k) mine[k] = static_cast<Local>(ids[ends[graph.own_edge(k)]]);
    const std::vector<Local> all = graph.comm().gather_all(mine);
    return Buffer<Local>(all.begin(), all.end());
  };
  Buffer<Local> from = gather_ends(graph.from());
  Buffer<Local> to = gather_ends(graph.to());
  const Communicator alone = Communicator::alone();
  return {alone,
          Ownership(alone, static_cast<std::size_t>(graph.nodes().total())),
          std::move(from),
          std::move(to),
          {}};
}

}  // namespace pairfuse
