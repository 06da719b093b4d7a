#include "parallel/route.hpp"

#include <algorithm>
#include <numeric>

namespace pairfuse {
namespace {

std::vector<std::size_t> starts_of(const std::vector<Global>& counts) {
  std::vector<std::size_t> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

std::vector<int> owners_of(const Ownership& ownership, const std::vector<Global>& ids, int rank) {
  std::vector<int> owners(ids.size());
  std::ranges::transform(ids, owners.begin(),
                         [&](Global id) { return ownership.owns(id) ? rank : ownership.owner(id); });
  return owners;
}

}  // namespace

Route::Route(Communicator comm, const std::vector<int>& destinations) : comm_(std::move(comm)) {
  std::vector<Global> counts(comm_.size());
  if (std::ranges::is_sorted(destinations)) {
    for (int rank = 0; rank < comm_.size(); ++rank)
      counts[rank] =
          std::ranges::upper_bound(destinations, rank) - std::ranges::lower_bound(destinations, rank);
  } else {
    const Buckets buckets(destinations.size(), counts.size(),
                          [&](std::size_t item) { return destinations[item]; });
    for (int rank = 0; rank < comm_.size(); ++rank) counts[rank] = std::ssize(buckets[rank]);
    order_ = buckets.order();
  }
  departure_starts_ = starts_of(counts);
  arrival_starts_ = starts_of(comm_.transpose(counts));
  stays_ = counts[comm_.rank()] == std::ssize(destinations) && arrivals() == destinations.size();
}

Route::Route(const Communicator& comm, const Ownership& ownership, const std::vector<Global>& ids)
    : Route(comm, owners_of(ownership, ids, comm.rank())) {}

Matrix Route::forward(Matrix rows) const {
  const std::size_t columns = rows.columns();
  return {arrivals(), columns, forward(std::move(rows.values()), columns)};
}

Texts Route::forward(Texts texts) const {
  if (stays_) return texts;
  std::vector<std::size_t> starts(texts.size());
  for (std::size_t k = 0; k < starts.size(); ++k) starts[k] = texts[k].size();
  starts = forward(std::move(starts));
  starts.insert(starts.begin(), 0);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  if (!order_.empty()) texts = texts.take(order_);
  Buffer<char> letters(starts.back());
  exchange(texts.letters(), take_rows(texts.starts(), departure_starts_), letters.data(),
           take_rows(starts, arrival_starts_), 1);
  return {std::move(letters), std::move(starts)};
}

void Route::exchange(const void* out, const std::vector<std::size_t>& out_starts, void* in,
                     const std::vector<std::size_t>& in_starts, std::size_t item_bytes) const {
  const auto from = [&](int rank) { return static_cast<const char*>(out) + out_starts[rank] * item_bytes; };
  const auto to = [&](int rank) { return static_cast<char*>(in) + in_starts[rank] * item_bytes; };
  const int self = comm_.rank();
  Transfer transfer;
  for (int rank = 0; rank < comm_.size(); ++rank) {
    if (rank != self) transfer.receive(comm_, rank, to(rank), to(rank + 1) - to(rank));
  }
  for (int rank = 0; rank < comm_.size(); ++rank) {
    if (rank != self) transfer.send(comm_, rank, from(rank), from(rank + 1) - from(rank));
  }
  std::copy(from(self), from(self + 1), to(self));
  transfer.wait();
}

}  // namespace pairfuse
