#include "graph/adjacency.hpp"

#include <numeric>

#include "parallel/route.hpp"

namespace pairfuse {

Adjacency::Adjacency(const Communicator& comm, const Ownership& units, const std::vector<Edge>& edges,
                     bool weighted)
    : starts(units.owned() + 2) {
  std::vector<Edge> far;
  std::vector<int> owners;
  for (const Edge& edge : edges) {
    if (units.owns(edge.to)) continue;
    far.push_back(edge);
    owners.push_back(units.owner(edge.to));
  }
  far = Route(comm, owners).forward(std::move(far));
  const auto for_each_end = [&](auto visit) {
    for (const Edge& edge : far) visit(units.local(edge.to), edge.from, edge.weight);
    for (const Edge& edge : edges) {
      visit(units.local(edge.from), edge.to, edge.weight);
      if (units.owns(edge.to)) visit(units.local(edge.to), edge.from, edge.weight);
    }
  };
  for_each_end([&](Local unit, Global /*other*/, double /*weight*/) { ++starts[unit + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  neighbours.resize(starts.back());
  weights.resize(weighted ? starts.back() : 0);
  for_each_end([&](Local unit, Global other, double weight) {
    if (weighted) weights[starts[unit + 1]] = weight;
    neighbours[starts[unit + 1]++] = other;
  });
  starts.pop_back();
}

}  // namespace pairfuse
