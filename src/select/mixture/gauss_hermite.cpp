#include "select/mixture/gauss_hermite.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace pairfuse::mixture {
namespace {

constexpr double kLeastCornerWeight = 2e-5;
constexpr double kWideStretch = 1.6;

/// Places and weights, by Golub and Welsch's method.
std::vector<std::pair<double, double>> axis_rule(std::size_t level) {
  if (level == 0) return {{0, 1}};
  const auto count = static_cast<Eigen::Index>(kNodesOfLevel[level]);
  const Eigen::VectorXd below =
      Eigen::VectorXd::LinSpaced(count - 1, 1, static_cast<double>(count - 1)).cwiseSqrt();
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(Eigen::VectorXd::Zero(count), below);
  std::vector<std::pair<double, double>> nodes(count);
  for (Eigen::Index k = 0; k < count; ++k)
    nodes[k] = {k == count / 2 ? 0 : solver.eigenvalues()[k], std::pow(solver.eigenvectors()(0, k), 2)};
  return nodes;
}

Rule make_rule(const Levels& levels) {
  Rule rule;
  const auto stretch = [&](std::size_t axis) { return levels[axis] == kWideLevel ? kWideStretch : 1; };
  const double volume = stretch(0) * stretch(1) * stretch(2);
  for (const auto& [x, x_weight] : axis_rule(levels[0])) {
    for (const auto& [y, y_weight] : axis_rule(levels[1])) {
      for (const auto& [z, z_weight] : axis_rule(levels[2])) {
        const Node node{{stretch(0) * x, stretch(1) * y, stretch(2) * z},
                        std::log(volume * x_weight * y_weight * z_weight) + (x * x + y * y + z * z) / 2};
        const auto zeros = std::ranges::count(node.place, 0);
        if (zeros == kJointAxes) {
          rule.middle_weight = volume * x_weight * y_weight * z_weight;
        } else if (zeros == kJointAxes - 1 || x_weight * y_weight * z_weight >= kLeastCornerWeight) {
          rule.outer.push_back(node);
        }
      }
    }
  }
  return rule;
}

}  // namespace

const Rule& gauss_hermite(const Levels& levels) {
  constexpr std::size_t kLevels = kNodesOfLevel.size();
  thread_local std::array<Rule, kLevels * kLevels * kLevels> rules;
  Rule& rule = rules[(levels[0] * kLevels + levels[1]) * kLevels + levels[2]];
  if (rule.outer.empty()) rule = make_rule(levels);
  return rule;
}

}  // namespace pairfuse::mixture
