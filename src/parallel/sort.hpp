#pragma once

#include <algorithm>
#include <vector>

#include "parallel/route.hpp"

namespace pairfuse {

/// Collective. Sorts distinct items across the ranks, each of which gets a run of about equal length: a
/// sample sort.
template <class T>
std::vector<T> sort_across_ranks(const Communicator& comm, std::vector<T> items) {
  constexpr Global kSampledPerRank = 256;
  if (!std::ranges::is_sorted(items)) std::ranges::sort(items);
  const auto step = static_cast<std::size_t>(comm.count(items.size()) / (kSampledPerRank * comm.size()) + 1);
  std::vector<T> sample;
  // Each rank starts elsewhere, or ranks with items alike would all offer the same few places.
  for (std::size_t k = step * comm.rank() / comm.size(); k < items.size(); k += step)
    sample.push_back(items[k]);
  sample = comm.gather_all(sample);
  std::ranges::sort(sample);
  std::vector<int> ranks(items.size());
  int rank = 0;
  for (std::size_t k = 0; k < items.size(); ++k) {
    while (rank + 1 < comm.size() && !sample.empty() &&
           !(items[k] < sample[sample.size() * (rank + 1) / comm.size()]))
      ++rank;
    ranks[k] = rank;
  }
  const Route route(comm, ranks);
  items = route.forward(std::move(items));
  const auto run = [&](int source) {
    return items.begin() + static_cast<std::ptrdiff_t>(route.arrival_starts()[std::min(source, comm.size())]);
  };
  for (int width = 1; width < comm.size(); width *= 2) {
    for (int source = 0; source < comm.size(); source += 2 * width)
      std::inplace_merge(run(source), run(source + width), run(source + 2 * width));
  }
  return items;
}

}  // namespace pairfuse
