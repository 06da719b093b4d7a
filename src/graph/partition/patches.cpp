#include "graph/partition/patches.hpp"

#include <algorithm>
#include <utility>

#include "base/numbering.hpp"
#include "base/random.hpp"
#include "graph/partition/serial_parts.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

/// Each unit of the front offers its label to its neighbours, and those for which `take(unit, label)` holds
/// make the next front.
template <class Take>
void spread(const Communicator& comm, const Ownership& units, const Adjacency& adjacency,
            const std::vector<Local>& labels, std::vector<Local> front, Take take) {
  struct Offer {
    Local unit;
    Local label;
  };
  constexpr std::size_t kAhead = 8;
  while (comm.any(!front.empty())) {
    std::vector<Offer> offers;
    std::vector<int> owners;
    for (std::size_t k = 0; k < front.size(); ++k) {
      if (k + 2 * kAhead < front.size()) __builtin_prefetch(&adjacency.starts[front[k + 2 * kAhead]]);
      if (k + kAhead < front.size()) __builtin_prefetch(adjacency[front[k + kAhead]].data());
      for (const Global other : adjacency[front[k]]) {
        owners.push_back(units.owner(other));
        offers.push_back({static_cast<Local>(other - units.first_of(owners.back())), labels[front[k]]});
      }
    }
    front.clear();
    for (const Offer offer : Route(comm, owners).forward(std::move(offers))) {
      if (take(offer.unit, offer.label)) front.push_back(offer.unit);
    }
  }
}

/// Counts the edges between pairs of patches.
class Borders {
 public:
  explicit Borders(std::size_t most) : most_(most) {}

  /// Where nearly all patches touch, those that met first stand for the rest.
  void add(Local first, Local second) {
    const Global key = Global{first} << 32 | second;
    const Local at = edges_.size() < most_ ? pairs_(key) : pairs_.find(key);
    if (at == edges_.size()) edges_.push_back({first, second, 0});
    if (at != kNoLocal) ++edges_[at].weight;
  }

  /// Collective. All ranks' borders, on rank 0.
  std::vector<Edge> on_first_rank(const Communicator& comm) && {
    const Route to_first(comm, std::vector<int>(edges_.size()));
    return to_first.forward(std::move(edges_));
  }

 private:
  std::size_t most_;
  Numbering pairs_;
  std::vector<Edge> edges_;
};

}  // namespace

Global patch_count(const Communicator& comm, Global units) {
  // One rank partitions this many in a moment, so with no more units each is its own patch.
  constexpr Global kFewUnits = 4096;
  // All ranks hold a table of the patches.
  constexpr Global kMost = 65536;
  // Enough for an even load and a smooth cut,
  constexpr Global kLeast = 512;
  constexpr Global kPerRank = 128;
  // with patches of these sizes.
  constexpr Global kSmallest = 8;
  constexpr Global kLargest = 4096;
  const Global wanted = std::clamp(std::max(kPerRank * comm.size(), units / kLargest), kLeast, kMost);
  return units <= kFewUnits ? units : std::min(wanted, units / kSmallest);
}

std::vector<int> ranks_by_patches(const Communicator& comm, const Ownership& units,
                                  const Adjacency& adjacency, const std::vector<double>& work) {
  constexpr std::size_t kBordersPerPatch = 64;
  const double share =
      static_cast<double>(patch_count(comm, units.total())) / static_cast<double>(units.total());
  std::vector<Local> seeds;
  for (Local unit = 0; unit < units.owned(); ++unit) {
    if (lot_of(0, units.global(unit)) < share) seeds.push_back(unit);
  }
  const Ownership patches(comm, seeds.size());
  const auto count = static_cast<Local>(std::max<Global>(patches.total(), 1));
  std::vector<Local> patch_of(units.owned(), kNoLocal);
  for (std::size_t k = 0; k < seeds.size(); ++k) patch_of[seeds[k]] = static_cast<Local>(patches.global(k));
  Borders borders(kBordersPerPatch * count / comm.size());
  spread(comm, units, adjacency, patch_of, seeds, [&](Local unit, Local patch) {
    if (patch_of[unit] == kNoLocal) {
      patch_of[unit] = patch;
      return true;
    }
    if (patch < patch_of[unit]) borders.add(patch, patch_of[unit]);
    return false;
  });

  // A component without a seed agrees on its least random label, and joins one of as many patches again.
  std::vector<Local> unreached;
  for (Local unit = 0; unit < units.owned(); ++unit) {
    if (patch_of[unit] != kNoLocal) continue;
    patch_of[unit] = static_cast<Local>(scramble(units.global(unit)));
    unreached.push_back(unit);
  }
  spread(comm, units, adjacency, patch_of, unreached, [&](Local unit, Local label) {
    return label < std::exchange(patch_of[unit], std::min(patch_of[unit], label));
  });
  for (const Local unit : unreached) patch_of[unit] = count + scramble(patch_of[unit]) % count;

  std::vector<double> loads(comm.any(!unreached.empty()) ? 2 * count : count, 1.0 / comm.size());
  for (std::size_t unit = 0; unit < work.size(); ++unit) loads[patch_of[unit]] += work[unit];
  comm.sum(loads);
  std::vector<Edge> edges = std::move(borders).on_first_rank(comm);
  std::vector<int> ranks;
  comm.together([&] {
    if (comm.rank() == 0) ranks = serial_parts(std::move(edges), loads, comm.size());
  });
  return take_rows(comm.broadcast(std::move(ranks), 0), patch_of);
}

}  // namespace pairfuse
