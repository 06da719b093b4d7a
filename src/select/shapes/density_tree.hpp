#pragma once

#include <vector>

#include "select/shapes/neighbourhoods.hpp"

namespace pairfuse {

/// Fuses points along their links: the most strongly joined clusters first, and those with a valley in
/// density between them last (docs/points.md).
class DensityTree {
 public:
  struct Merge {
    Local first, second;  ///< A point of each side, reached by always taking the larger branch.
    std::size_t smaller;  ///< The size of the smaller side.
    double depth;         ///< How much less dense and wide the border is than the sides; 0 if it is not.
    double evidence;      ///< The depth less what chance gives. The border is a valley if this is positive.
  };

  /// The depth that chance gives a border between compact clusters.
  static constexpr double kChanceDepth = 20;

  /// A valley has `least_size` points or more on either side. If there are `pieces`, a label for each point,
  /// all links within them are fused before any between them.
  DensityTree(const Matrix& points, const Neighbourhoods& graph, std::size_t least_size,
              const std::vector<Local>& pieces = {});

  [[nodiscard]] const std::vector<Merge>& merges() const { return merges_; }
  /// The number of clusters that valleys set apart.
  [[nodiscard]] std::size_t clusters() const { return clusters_; }
  /// Labels for exactly this many clusters, of `least_size` points or more as far as the tree allows.
  [[nodiscard]] std::vector<Local> cut(std::size_t count, std::size_t least_size) const;
  /// The sum of the evidence of the merges that this cut undoes.
  [[nodiscard]] double evidence(std::size_t count, std::size_t least_size) const;

 private:
  [[nodiscard]] std::vector<bool> undone(std::size_t count, std::size_t least_size) const;

  std::vector<Merge> merges_;
  std::size_t clusters_ = 1;
};

}  // namespace pairfuse
