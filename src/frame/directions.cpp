#include "frame/directions.hpp"

#include <cmath>
#include <numeric>

#include "parallel/route.hpp"

namespace pairfuse {
namespace {

Global lower_end(const Edge& edge) { return std::min(edge.from, edge.to); }
Global upper_end(const Edge& edge) { return std::max(edge.from, edge.to); }

bool may_differ(const Communicator& comm, const std::vector<Edge>& edges) {
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  bool goes_up = false;
  bool goes_down = false;
  for (const Edge& edge : edges) {
    least = std::min(least, edge.weight);
    most = std::max(most, edge.weight);
    (edge.from <= edge.to ? goes_up : goes_down) = true;
  }
  return comm.any(goes_up) && comm.any(goes_down) && comm.min(least) < comm.max(most);
}

/// The copies of one edge, sorted by direction. Two weights in the same direction are left for the fit to
/// refuse.
bool average(std::span<Edge> copies) {
  const Edge first = copies.front();
  const Edge last = copies.back();
  if (first.from == last.from || first.weight == last.weight) return false;
  if (std::ranges::any_of(copies, [&](const Edge& edge) {
        return edge.weight != (edge.from == first.from ? first : last).weight;
      }))
    return false;
  // Two directions that were only rounded apart are one weight already.
  if (std::abs(first.weight - last.weight) <= 1e-12 * std::min(first.weight, last.weight)) return false;
  for (Edge& edge : copies) edge.weight = std::midpoint(first.weight, last.weight);
  return true;
}

}  // namespace

Global average_directions(const Communicator& comm, const Ownership& units, std::vector<Edge>& edges) {
  if (!may_differ(comm, edges)) return 0;
  std::vector<int> owners(edges.size());
  std::ranges::transform(edges, owners.begin(),
                         [&](const Edge& edge) { return units.owner(lower_end(edge)); });
  edges = Route(comm, owners).forward(std::move(edges));
  const Buckets by_unit(edges.size(), units.owned(),
                        [&](std::size_t e) { return units.local(lower_end(edges[e])); });
  edges = take_rows(edges, by_unit.order());
  std::size_t averaged = 0;
  for (std::size_t unit = 0; unit < units.owned(); ++unit) {
    const auto end = edges.begin() + by_unit.starts()[unit + 1];
    auto first = edges.begin() + by_unit.starts()[unit];
    std::ranges::stable_sort(first, end, {},
                             [](const Edge& edge) { return std::pair(upper_end(edge), edge.from); });
    while (first != end) {
      const auto next = std::ranges::upper_bound(first, end, upper_end(*first), {}, upper_end);
      averaged += average({first, next}) ? 1 : 0;
      first = next;
    }
  }
  return comm.count(averaged);
}

}  // namespace pairfuse
