#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "base/buffer.hpp"

namespace pairfuse {

/// The items 0, 1, … grouped by a small integer key, each group in rising order: a counting sort.
class Buckets {
 public:
  template <class KeyOf>
  Buckets(std::size_t items, std::size_t keys, KeyOf key_of) : starts_(keys + 2), order_(items) {
    for (std::size_t item = 0; item < items; ++item) ++starts_[key_of(item) + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t item = 0; item < items; ++item)
      order_[starts_[key_of(item) + 1]++] = static_cast<Local>(item);
    starts_.pop_back();
  }

  std::span<const Local> operator[](std::size_t key) const {
    return {order_.data() + starts_[key], order_.data() + starts_[key + 1]};
  }
  /// All items, group after group.
  [[nodiscard]] const Buffer<Local>& order() const { return order_; }
  /// Where each group begins in `order()`, and where the last one ends.
  [[nodiscard]] const std::vector<Local>& starts() const { return starts_; }

 private:
  std::vector<Local> starts_;
  Buffer<Local> order_;
};

/// Where the run of each key begins in a sorted list, and where the last one ends.
inline std::vector<Local> run_starts(std::span<const Local> sorted, std::size_t keys) {
  std::vector<Local> starts(keys + 1);
  for (std::size_t item = 0; item < sorted.size(); ++item)
    starts[sorted[item] + 1] = static_cast<Local>(item + 1);
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin(),
                      [](Local a, Local b) { return std::max(a, b); });
  return starts;
}

/// The rows of `values` at the positions `order`.
template <class Values, class Order>
auto take_rows(const Values& values, const Order& order, std::size_t width = 1) {
  std::vector<typename Values::value_type> taken(order.size() * width);
  for (std::size_t row = 0; row < order.size(); ++row) {
    for (std::size_t k = 0; k < width; ++k) taken[row * width + k] = values[order[row] * width + k];
  }
  return taken;
}

}  // namespace pairfuse
