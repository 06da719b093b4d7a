#include "graph/neighbours/threshold.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "parallel/memory.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

/// Calls `visit(unit, first_other, distances)` so that each pair of units comes up once, on one rank.
template <class Visit>
void for_all_pairs(const Communicator& comm, const Ownership& units, const Matrix& points, Metric metric,
                   Visit visit) {
  constexpr std::size_t kBatch = 1024;
  Buffer<double> distances(kBatch);
  for (int rank = 0; rank < comm.size(); ++rank) {
    const auto count = static_cast<std::size_t>(units.first_of(rank + 1) - units.first_of(rank));
    const PointTiles others(
        Matrix(count, points.columns(),
               comm.broadcast(rank == comm.rank() ? points.values() : std::vector<double>(), rank)));
    // Two ranks share their pairs: the lower takes those with the first half of its own points.
    const bool own = rank == comm.rank();
    const std::size_t own_end = comm.rank() < rank ? points.rows() / 2 : points.rows();
    const std::size_t others_begin = comm.rank() > rank ? count / 2 : 0;
    stoppable(comm, [&] {
      for (std::size_t first = others_begin / kBatch * kBatch; first < count; first += kBatch) {
        heed_stop();
        const std::size_t end = std::min(first + kBatch, count);
        for (std::size_t point = 0; point < own_end; ++point) {
          const std::size_t begin = std::max(first, own ? point + 1 : others_begin);
          if (begin >= end) break;
          const std::size_t aligned = begin / PointTiles::kTile * PointTiles::kTile;
          others.distances(metric, points[point], aligned, end, distances.data());
          visit(units.global(point), units.first_of(rank) + static_cast<Global>(begin),
                std::span<const double>(distances.data() + (begin - aligned), end - begin));
        }
      }
    });
  }
}

struct Cutoff {
  double distance;
  Global pairs;  // At most this many are within it.
};

/// The distance with `below` pairs before it in rising order, by radix selection: non-negative doubles sort
/// as their bits do. Once few candidates are left, they are gathered.
template <class AllPairs>
Cutoff select_distance(const Communicator& comm, Global below, Global pairs, AllPairs all_pairs) {
  constexpr Global kFew = 1 << 18;
  constexpr unsigned kDigit = 16;
  std::uint64_t least = 0;
  std::uint64_t span = ~std::uint64_t{0};
  Global passed = 0;
  for (unsigned shift = 64 - kDigit; pairs > kFew && span > 0; shift -= kDigit) {
    std::vector<Global> counts(std::size_t{1} << kDigit);
    all_pairs([&](Global /*unit*/, Global /*first*/, std::span<const double> distances) {
      for (const double distance : distances) {
        const std::uint64_t above = std::bit_cast<std::uint64_t>(distance) - least;
        if (above <= span) ++counts[above >> shift];
      }
    });
    comm.sum(counts);
    std::uint64_t digit = 0;
    while (passed + counts[digit] <= below) passed += counts[digit++];
    pairs = counts[digit];
    least += digit << shift;
    span >>= kDigit;
  }
  if (span == 0) return {std::bit_cast<double>(least), passed + pairs};
  std::vector<double> candidates;
  all_pairs([&](Global /*unit*/, Global /*first*/, std::span<const double> distances) {
    for (const double distance : distances) {
      if (std::bit_cast<std::uint64_t>(distance) - least <= span) candidates.push_back(distance);
    }
  });
  candidates = comm.gather_all(candidates);
  std::ranges::nth_element(candidates, candidates.begin() + (below - passed));
  return {candidates[below - passed], passed + pairs};
}

}  // namespace

std::vector<Edge> threshold_edges(const Communicator& comm, const Ownership& units, const Matrix& points,
                                  Metric metric, double quantile, std::size_t stride) {
  const Global pairs = units.total() * (units.total() - 1) / 2;
  if (pairs == 0) return {};
  // An interpolated quantile lies before the next larger distance, so it admits the same pairs as this one.
  const double within = std::floor(quantile * static_cast<double>(pairs - 1)) + 1;
  require_room(comm, within, stride);
  const auto all_pairs = [&](auto visit) { for_all_pairs(comm, units, points, metric, visit); };
  const Cutoff cutoff = select_distance(comm, static_cast<Global>(within) - 1, pairs, all_pairs);
  require_room(comm, static_cast<double>(cutoff.pairs), stride);

  std::vector<Edge> edges;
  all_pairs([&](Global unit, Global first, std::span<const double> distances) {
    for (std::size_t k = 0; k < distances.size(); ++k) {
      if (distances[k] <= cutoff.distance) edges.push_back({unit, first + static_cast<Global>(k), 1});
    }
  });
  return edges;
}

}  // namespace pairfuse
