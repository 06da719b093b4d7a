#include "graph/edges.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pairfuse/error.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

bool before(const Edge& a, const Edge& b) { return a.from != b.from ? a.from < b.from : a.to < b.to; }

void check(const Edge& edge, Global units) {
  if (std::min(edge.from, edge.to) < 0 || std::max(edge.from, edge.to) >= units) {
    throw InputError(
        fmt::format("the edge from {} to {} names a unit outside 0 to {}", edge.from, edge.to, units - 1));
  }
  if (!(edge.weight >= 0) || std::isinf(edge.weight)) {
    throw UnitError({edge.from, edge.to},
                    fmt::format("the edge's weight is {}; it must be finite and not negative", edge.weight));
  }
}

void send_to_owners(const Communicator& comm, const Ownership& units, std::vector<Edge>& edges) {
  std::vector<Edge> leaving;
  std::vector<int> owners;
  std::erase_if(edges, [&](const Edge& edge) {
    if (units.owns(edge.from)) return false;
    leaving.push_back(edge);
    owners.push_back(units.owner(edge.from));
    return true;
  });
  const Route route(comm, owners);
  const std::vector<Edge> arrived = route.forward(std::move(leaving));
  // In rank order, so that a sorted list stays sorted.
  const auto from_higher = arrived.begin() + static_cast<std::ptrdiff_t>(route.arrival_starts()[comm.rank()]);
  edges.reserve(edges.size() + arrived.size());
  edges.insert(edges.begin(), arrived.begin(), from_higher);
  edges.insert(edges.end(), from_higher, arrived.end());
}

void sort_and_merge(const Ownership& units, std::vector<Edge>& edges) {
  const Buckets by_first_end(edges.size(), units.owned(),
                             [&](std::size_t e) { return units.local(edges[e].from); });
  edges = take_rows(edges, by_first_end.order());
  const std::vector<Local>& starts = by_first_end.starts();
  for (std::size_t unit = 0; unit < units.owned(); ++unit) {
    std::sort(edges.begin() + starts[unit], edges.begin() + starts[unit + 1],
              [](const Edge& a, const Edge& b) { return a.to < b.to; });
  }
  const auto repeats = std::unique(edges.begin(), edges.end(), [](const Edge& a, const Edge& b) {
    if (before(a, b)) return false;
    // The two directions of one edge may have been rounded apart.
    if (std::abs(a.weight - b.weight) <= 1e-12 * a.weight) return true;
    throw UnitError({a.from, a.to},
                    fmt::format("their edge is given twice, with the weights {} and {}", a.weight, b.weight));
  });
  edges.erase(repeats, edges.end());
  edges.shrink_to_fit();
}

}  // namespace

Global canonicalise(const Communicator& comm, const Ownership& units, std::vector<Edge>& edges) {
  std::size_t loops = 0;
  bool strays = false;
  comm.together([&] {
    for (Edge& edge : edges) {
      check(edge, units.total());
      if (edge.from > edge.to) std::swap(edge.from, edge.to);
      loops += edge.from == edge.to ? 1 : 0;
      strays |= !units.owns(edge.from);
    }
  });
  if (loops > 0) std::erase_if(edges, [](const Edge& edge) { return edge.from == edge.to; });
  if (comm.any(strays)) send_to_owners(comm, units, edges);
  comm.together([&] {
    const auto out_of_order = [](const Edge& a, const Edge& b) { return !before(a, b); };
    if (std::ranges::adjacent_find(edges, out_of_order) != edges.end()) sort_and_merge(units, edges);
  });
  return comm.count(loops);
}

}  // namespace pairfuse
