#include "report/branches.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "report/collect.hpp"

namespace pairfuse::report {
namespace {

constexpr Global kMostMergesRead = 10000;
constexpr std::size_t kMostLeaves = 24;

std::vector<Global> numbers_from(Global first, Global end) {
  std::vector<Global> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// The last merges of the tree. As in SciPy, node u is unit u, and node `units + r` is the merge in row r.
class TreeTop {
 public:
  TreeTop(const Communicator& comm, const Result& result, const Clusters& clusters)
      : clusters_(clusters),
        units_(result.units),
        first_(units_ + std::max<Global>(units_ - 1 - kMostMergesRead, 0)),
        merges_(collect(comm, result.tree, numbers_from(first_ - units_, units_ - 1), 4)) {
    std::vector<Global> rows_below;
    for (Global node = first_; node <= root(); ++node) {
      for (const Global side : sides(node)) {
        if (side >= units_ && side < first_) rows_below.push_back(side - units_);
      }
    }
    const Matrix below = collect(comm, result.tree, rows_below, 4);
    for (std::size_t k = 0; k < rows_below.size(); ++k)
      sizes_below_[units_ + rows_below[k]] = static_cast<Global>(below[k][3]);
    if (first_ == units_) labels_ = collect(comm, result.selected.estimate.labels, numbers_from(0, units_));
    choose_merges();
  }

  [[nodiscard]] std::vector<Branch> outline() const {
    std::vector<Branch> branches;
    add(root(), branches);
    return branches;
  }

 private:
  [[nodiscard]] Global root() const { return 2 * units_ - 2; }
  [[nodiscard]] std::array<Global, 2> sides(Global node) const {
    return {static_cast<Global>(merges_[node - first_][0]), static_cast<Global>(merges_[node - first_][1])};
  }
  [[nodiscard]] Global size(Global node) const {
    if (node < units_) return 1;
    return node < first_ ? sizes_below_.at(node) : static_cast<Global>(merges_[node - first_][3]);
  }

  /// The merge that joins two kept ones has a larger smaller side than either, so the kept ones make a tree.
  void choose_merges() {
    std::vector<std::pair<Global, Global>> by_balance;
    for (Global node = first_; node <= root(); ++node)
      by_balance.emplace_back(std::min(size(sides(node)[0]), size(sides(node)[1])), node);
    std::ranges::sort(by_balance, std::greater<>());
    by_balance.resize(std::min(by_balance.size(), kMostLeaves - 1));
    highest_kept_.assign(merges_.rows(), kNone);
    for (const auto& [balance, node] : by_balance) highest_kept_[node - first_] = node;
    for (Global node = first_; node <= root(); ++node) {
      if (highest_kept(node) == kNone)
        highest_kept_[node - first_] = std::max(highest_kept(sides(node)[0]), highest_kept(sides(node)[1]));
    }
  }

  [[nodiscard]] Global highest_kept(Global node) const {
    return node < first_ ? kNone : highest_kept_[node - first_];
  }

  [[nodiscard]] std::vector<Global> members(Global top) const {
    if (labels_.empty()) return {};
    std::vector<Global> counts(clusters_.shown() + 1);
    for (std::vector<Global> open{top}; !open.empty();) {
      const Global node = open.back();
      open.pop_back();
      if (node < units_) {
        ++counts[clusters_.position(labels_[node])];
      } else {
        open.insert(open.end(), {sides(node)[0], sides(node)[1]});
      }
    }
    return counts;
  }

  std::size_t add(Global node, std::vector<Branch>& branches) const {
    const Global merge = highest_kept(node);
    if (merge == kNone) {
      branches.push_back({size(node), 0, std::nullopt, members(node)});
    } else {
      auto [larger, smaller] = sides(merge);
      if (size(larger) < size(smaller)) std::swap(larger, smaller);
      const std::size_t left = add(larger, branches);
      const std::size_t right = add(smaller, branches);
      branches.push_back({size(merge), merges_[merge - first_][2], std::pair(left, right)});
    }
    return branches.size() - 1;
  }

  static constexpr Global kNone = -1;
  const Clusters& clusters_;
  Global units_;
  Global first_;  // The lowest node whose row was read.
  Matrix merges_;
  std::map<Global, Global> sizes_below_;
  std::vector<Global> labels_;
  std::vector<Global> highest_kept_;  // At or under each merge.
};

}  // namespace

std::vector<Branch> outline_tree(const Communicator& comm, const Result& result, const Clusters& clusters) {
  if (!comm.any(result.tree.rows() > 0)) return {};
  return TreeTop(comm, result, clusters).outline();
}

}  // namespace pairfuse::report
