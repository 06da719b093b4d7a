#pragma once

#include <vector>

#include "base/buffer.hpp"

namespace pairfuse {

/// The cheapest way to put each node on one of two sides, if each has its preference and a link that joins
/// the sides has its price.
class MinCut {
 public:
  /// What each node costs on the second side, less what it costs on the first.
  explicit MinCut(std::vector<double> preferences) : excess_(std::move(preferences)) {}

  void prefer_first(Local node, double amount) { excess_[node] += amount; }
  void link(Local a, Local b, double price) {
    heads_.insert(heads_.end(), {b, a});
    room_.insert(room_.end(), {price, price});
  }
  /// Which nodes are on the second side.
  std::vector<bool> solve() &&;

 private:
  std::vector<double> excess_;
  std::vector<Local> heads_;  // Arc k ^ 1 is the reverse of arc k.
  std::vector<double> room_;
};

}  // namespace pairfuse
