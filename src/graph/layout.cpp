#include "graph/layout.hpp"

#include <algorithm>
#include <numeric>

#include "base/rows.hpp"
#include "graph/edges.hpp"
#include "graph/partition/ordering.hpp"
#include "parallel/send_units.hpp"

namespace pairfuse {
namespace {

/// Where a unit went: its rank, and its place among that rank's arrivals.
struct Address {
  int rank;
  Local place;
};

/// An edge on its way to the rank of its `from` end.
struct MovingEdge {
  Address from;
  Address to;
  double weight;
};

struct RankEdges {
  InteriorEdges interior;
  std::vector<CutEdge> cut;  // `to` holds the far node's arrival id, and `tag` indexes `cut_weights`.
  std::vector<double> cut_weights;
};

std::vector<Address> addresses_of(const Communicator& comm, const Route& route, const FarEnds& ends) {
  std::vector<Address> addresses(route.arrivals());
  for (Local place = 0; place < addresses.size(); ++place) addresses[place] = {comm.rank(), place};
  return ends.extend(route.backward(std::move(addresses)));
}

RankEdges send_edges(const Communicator& comm, const Ownership& units, const Ownership& nodes,
                     const std::vector<Edge>& edges, const FarEnds& ends,
                     const std::vector<Address>& addresses) {
  const int rank = comm.rank();
  const auto for_each_copy = [&](auto&& visit) {
    for (const Edge& edge : edges) {
      const Address from = addresses[units.local(edge.from)];
      const Address to = addresses[ends.slot(edge.to)];
      visit(MovingEdge{from, to, edge.weight});
      if (from.rank != to.rank) visit(MovingEdge{to, from, edge.weight});
    }
  };
  std::vector<MovingEdge> moving;
  std::vector<int> destinations;
  if (comm.size() > 1) {
    for_each_copy([&](const MovingEdge& edge) {
      if (edge.from.rank == rank) return;
      moving.push_back(edge);
      destinations.push_back(edge.from.rank);
    });
  }
  const Route route(comm, destinations);
  moving = route.forward(std::move(moving));

  RankEdges mine;
  // Room that is never written costs no memory.
  const std::size_t room = edges.size() + moving.size() + kBlock;
  InteriorEdges& interior = mine.interior;
  interior.from.resize(room);
  interior.to.resize(room);
  interior.weight.resize(room);
  std::size_t count = 0;
  const auto keep = [&](const MovingEdge& edge) {
    if (edge.from.rank != rank) return;
    if (edge.to.rank == rank) {
      interior.from[count] = edge.from.place;
      interior.to[count] = edge.to.place;
      interior.weight[count++] = edge.weight;
    } else {
      mine.cut.push_back({edge.from.place, static_cast<Local>(mine.cut.size()),
                          nodes.first_of(edge.to.rank) + edge.to.place});
      mine.cut_weights.push_back(edge.weight);
    }
  };
  // In rank order, which keeps the edges grouped by their lower ends.
  const std::size_t from_lower = route.arrival_starts()[rank];
  std::ranges::for_each(std::span(moving).first(from_lower), keep);
  for_each_copy(keep);
  std::ranges::for_each(std::span(moving).subspan(from_lower), keep);
  interior.from.resize(count);
  interior.to.resize(count);
  interior.weight.resize(count);
  return mine;
}

/// Takes both ends of the cut edges from arrival order to node order.
void renumber_cut(const Communicator& comm, const Ownership& nodes, const Buffer<Local>& position,
                  std::vector<CutEdge>& cut) {
  std::vector<Global> ids(nodes.owned());
  for (std::size_t place = 0; place < ids.size(); ++place)
    ids[place] = nodes.global(position.empty() ? place : position[place]);
  Numbering far;
  for (CutEdge& edge : cut) edge.to = far(edge.to);
  const std::vector<Global> far_ids = fetch_rows(comm, nodes, ids, far.keys());
  for (CutEdge& edge : cut) edge = {nodes.local(ids[edge.from]), edge.tag, far_ids[edge.to]};
}

}  // namespace

Layout::Layout(Ownership units, Route route, Buffer<Local> order, Buffer<Local> position, LocalGraph graph,
               Buffer<double> weights)
    : units_(std::move(units)),
      route_(std::move(route)),
      order_(std::move(order)),
      position_(std::move(position)),
      graph_(std::move(graph)),
      weights_(std::move(weights)) {}

Layout Layout::build(const Communicator& comm, const Ownership& units, const std::vector<Edge>& edges,
                     const FarEnds& ends, const std::vector<int>& ranks, std::size_t bytes_per_node) {
  Route route(comm, ranks);
  const Ownership nodes(comm, route.arrivals());
  RankEdges mine = send_edges(comm, units, nodes, edges, ends, addresses_of(comm, route, ends));

  Buffer<Local> order = order_for_locality(mine.interior, nodes.owned(), bytes_per_node);
  Buffer<Local> position(order.size());
  for (Local node = 0; node < order.size(); ++node) position[order[node]] = node;
  if (comm.any(!order.empty())) renumber_cut(comm, nodes, position, mine.cut);
  sort_cut_edges(nodes, mine.cut);

  Buffer<double> weights = std::move(mine.interior.weight);
  for (const CutEdge& edge : mine.cut) weights.push_back(mine.cut_weights[edge.tag]);
  LocalGraph graph(comm, nodes, std::move(mine.interior.from), std::move(mine.interior.to), mine.cut);
  weights.resize(graph.padded_edges(), 0);
  return {
      units, std::move(route), std::move(order), std::move(position), std::move(graph), std::move(weights)};
}

std::vector<Global> Layout::unit_of_nodes() const { return to_nodes(units_.ids()); }

std::vector<Edge> Layout::canonical_edges() const {
  const auto edge_at = edges_between_units();
  std::vector<Edge> edges;
  edges.reserve(graph_.own_edges());
  for (std::size_t k = 0; k < graph_.own_edges(); ++k) edges.push_back(edge_at(k));
  canonicalise(graph_.comm(), units_, edges);
  return edges;
}

Rows Layout::to_nodes(Rows rows, const std::vector<int>& ranks) const {
  rows = send_units(graph_.comm(), std::move(rows), ranks);
  if (!order_.empty()) reorder_units(rows, order_);
  return rows;
}

}  // namespace pairfuse
