#pragma once

#include <string>
#include <vector>

#include "base/buckets.hpp"
#include "base/texts.hpp"
#include "pairfuse/matrix.hpp"
#include "parallel/communicator.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// A plan that takes each of a rank's items to a chosen rank, and answers back. Items arrive in the order of
/// their source ranks, and then in their own. An item is a row of `width` values. All calls are collective.
class Route {
 public:
  Route(Communicator comm, const std::vector<int>& destinations);
  /// Takes each item to the owner of its id.
  Route(const Communicator& comm, const Ownership& ownership, const std::vector<Global>& ids);

  [[nodiscard]] std::size_t arrivals() const { return arrival_starts_.back(); }

  template <class T>
  [[nodiscard]] std::vector<T> forward(std::vector<T> items, std::size_t width = 1) const {
    static_assert(std::is_trivially_destructible_v<T>, "items travel as bytes; send strings as Texts");
    if (!order_.empty()) items = take_rows(items, order_, width);
    if (stays_) return items;
    std::vector<T> arrived(arrivals() * width);
    exchange(items.data(), departure_starts_, arrived.data(), arrival_starts_, width * sizeof(T));
    return arrived;
  }
  [[nodiscard]] Matrix forward(Matrix rows) const;
  [[nodiscard]] Texts forward(Texts texts) const;

  /// Takes an answer per arrival back to the item's place.
  template <class T>
  [[nodiscard]] std::vector<T> backward(std::vector<T> answers, std::size_t width = 1) const {
    if (!stays_) {
      std::vector<T> returned(departure_starts_.back() * width);
      exchange(answers.data(), arrival_starts_, returned.data(), departure_starts_, width * sizeof(T));
      answers = std::move(returned);
    }
    if (order_.empty()) return answers;
    std::vector<T> placed(answers.size());
    for (std::size_t sent = 0; sent < order_.size(); ++sent) {
      for (std::size_t k = 0; k < width; ++k) placed[order_[sent] * width + k] = answers[sent * width + k];
    }
    return placed;
  }

  /// Where each source rank's items begin among the arrivals.
  [[nodiscard]] const std::vector<std::size_t>& arrival_starts() const { return arrival_starts_; }
  /// The same for the items sent, once they are sorted by destination.
  [[nodiscard]] const std::vector<std::size_t>& departure_starts() const { return departure_starts_; }

 private:
  void exchange(const void* out, const std::vector<std::size_t>& out_starts, void* in,
                const std::vector<std::size_t>& in_starts, std::size_t item_bytes) const;

  Communicator comm_;
  Buffer<Local> order_;  // Empty if the items are already sorted by destination.
  std::vector<std::size_t> departure_starts_;
  std::vector<std::size_t> arrival_starts_;
  bool stays_ = false;  // Nothing leaves this rank or reaches it.
};

/// Collective. The rows with the given global ids, wherever they are owned.
template <class T>
std::vector<T> fetch_rows(const Communicator& comm, const Ownership& ownership,
                          const std::vector<T>& owned_rows, const std::vector<Global>& ids,
                          std::size_t width = 1) {
  const Route route(comm, ownership, ids);
  std::vector<Global> wanted = route.forward(ids);
  for (Global& id : wanted) id -= ownership.first();
  return route.backward(take_rows(owned_rows, wanted, width), width);
}

}  // namespace pairfuse
