#pragma once

#include <cstddef>
#include <vector>

namespace pairfuse::mixture {

inline constexpr std::size_t kMostNodes = 15;

struct Node {
  double place = 0;
  double log_weight = 0;  ///< Of its weight over e^(−place² / 2).
};

/// A rule for the mean of a function of a standard normal variable. Its middle node is at 0.
struct Rule {
  double middle_weight = 1;
  std::vector<Node> outer;
};

/// The rule with an odd number of nodes, up to `kMostNodes`.
const Rule& gauss_hermite(std::size_t order);

}  // namespace pairfuse::mixture
