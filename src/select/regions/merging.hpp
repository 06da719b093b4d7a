#pragma once

#include <limits>

#include "select/regions/blocks.hpp"

/// Merges of neighbouring regions. A merge's level is the rise in the deviance over the cost that it saves,
/// so that it lowers deviance + t · cost for every t above its level.
namespace pairfuse {

inline constexpr double kEveryLevel = std::numeric_limits<double>::infinity();

/// All merges from a partition on, the lowest level first.
class MergeTree {
 public:
  struct Merge {
    Local kept, gone;
    double level;     ///< The highest so far.
    double deviance;  ///< After it.
  };

  /// Above `level`, only regions under the floors merge.
  MergeTree(const Blocks& blocks, Labels start, double level = kEveryLevel);

  [[nodiscard]] const std::vector<Merge>& merges() const { return merges_; }
  /// The number of regions after the merges up to this level.
  [[nodiscard]] std::size_t count_at(double level) const;
  /// The partition with this many regions, or the nearest number that the tree has.
  [[nodiscard]] Labels cut(std::size_t count) const;

 private:
  Labels start_;
  std::vector<Merge> merges_;
};

/// The partition after all merges up to this level.
inline Labels merged(const Blocks& blocks, Labels start, double level) {
  return MergeTree(blocks, std::move(start), level).cut(1);
}

}  // namespace pairfuse
