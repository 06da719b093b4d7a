#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace pairfuse::mixture {

/// A product rule has at most this many axes.
inline constexpr std::size_t kJointAxes = 3;

/// The nodes along one axis, by level. Level 0 leaves the axis out.
inline constexpr std::array<std::size_t, 6> kNodesOfLevel{1, 3, 5, 9, 15, 11};
/// This level's nodes lie further apart, for a function with longer tails than its curvature says.
inline constexpr std::size_t kWideLevel = 5;
using Levels = std::array<std::size_t, kJointAxes>;

struct Node {
  std::array<double, kJointAxes> place{};
  double log_weight = 0;  ///< Of its weight over e^(−‖place‖² / 2).
};

/// A rule for the mean of a function of standard normal variables. Its middle node is at 0.
struct Rule {
  double middle_weight = 1;
  std::vector<Node> outer;
};

/// The product of Gauss–Hermite rules, without its corners of next to no weight.
const Rule& gauss_hermite(const Levels& levels);

}  // namespace pairfuse::mixture
