#include "graph/chain.hpp"

#include <tuple>

#include "parallel/sort.hpp"

namespace pairfuse {

bool has_unit_times(const Communicator& comm, const Rows& rows) {
  bool has_one_each = rows.time.size() == rows.units();
  for (std::size_t unit = 0; has_one_each && unit < rows.units(); ++unit)
    has_one_each = rows.first(unit) == unit;
  return comm.all(has_one_each);
}

std::vector<Global> chain_positions(const Communicator& comm, const Rows& rows,
                                    const std::vector<Global>& units) {
  if (!has_unit_times(comm, rows)) return units;
  using Stamp = std::tuple<double, Global, Global>;  // The time, the unit, and where it came from.
  const Ownership sources(comm, units.size());
  std::vector<Stamp> stamps(units.size());
  for (std::size_t k = 0; k < units.size(); ++k) stamps[k] = {rows.time[k], units[k], sources.global(k)};
  stamps = sort_across_ranks(comm, std::move(stamps));
  std::vector<Global> homes(stamps.size());
  std::ranges::transform(stamps, homes.begin(), [](const Stamp& stamp) { return std::get<2>(stamp); });
  const Route route(comm, sources, homes);
  const std::vector<Global> arrived = route.forward(Ownership(comm, stamps.size()).ids());
  homes = route.forward(std::move(homes));
  std::vector<Global> positions(units.size());
  for (std::size_t k = 0; k < homes.size(); ++k) positions[sources.local(homes[k])] = arrived[k];
  return positions;
}

std::vector<Edge> chain_edges(const Communicator& comm, const Ownership& units,
                              const std::vector<Global>& positions) {
  std::vector<Global> in_order = units.ids();
  if (!comm.all(positions == in_order)) {
    const Route route(comm, units, positions);
    const std::vector<Global> places = route.forward(positions);
    const std::vector<Global> arrived = route.forward(in_order);
    for (std::size_t k = 0; k < places.size(); ++k) in_order[units.local(places[k])] = arrived[k];
  }
  const Global next = units.global(units.owned());
  const bool goes_on = !in_order.empty() && next < units.total();
  const std::vector<Global> beyond =
      fetch_rows(comm, units, in_order, std::vector<Global>(goes_on ? 1 : 0, next));
  std::vector<Edge> edges;
  edges.reserve(in_order.size());
  for (std::size_t k = 1; k < in_order.size(); ++k) edges.push_back({in_order[k - 1], in_order[k], 1});
  if (goes_on) edges.push_back({in_order.back(), beyond[0], 1});
  return edges;
}

}  // namespace pairfuse
