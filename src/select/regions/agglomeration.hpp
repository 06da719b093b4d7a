#pragma once

#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <vector>

#include "select/cluster_table.hpp"

namespace pairfuse {

/// Merges neighbouring clusters, the cheapest pair first. It runs alike on every rank.
class Agglomeration {
 public:
  using Cost = std::function<double(const Border&)>;

  Agglomeration(std::size_t clusters, const std::vector<Border>& borders, Cost cost);

  /// The cheapest border, with its cost, unless none is left.
  std::optional<std::pair<Border, double>> cheapest();
  /// Merges `second` into `first`. Whatever the cost depends on must already be that of the merged cluster.
  void merge(const Border& border);

  [[nodiscard]] std::size_t count() const { return count_; }
  /// For each of the clusters at the start, the one that it is now part of.
  [[nodiscard]] std::vector<Local> roots() const;

 private:
  struct Offer {
    double cost;
    Local first, second;
    std::size_t time;

    bool operator<(const Offer& other) const {
      return std::tie(cost, first, second) > std::tie(other.cost, other.first, other.second);
    }
  };

  void offer(const Border& border) { queue_.push({cost_(border), border.first, border.second, time_}); }

  Cost cost_;
  std::vector<std::map<Local, Border>> neighbours_;
  std::vector<Local> parent_;
  std::vector<std::size_t> changed_at_;
  std::priority_queue<Offer> queue_;
  std::size_t count_;
  std::size_t time_ = 0;
};

}  // namespace pairfuse
