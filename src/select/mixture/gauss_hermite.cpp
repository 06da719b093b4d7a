#include "select/mixture/gauss_hermite.hpp"

#include <Eigen/Eigenvalues>
#include <array>
#include <cmath>

namespace pairfuse::mixture {
namespace {

/// By Golub and Welsch's method.
Rule make_rule(Eigen::Index order) {
  const Eigen::VectorXd below =
      Eigen::VectorXd::LinSpaced(order - 1, 1, static_cast<double>(order - 1)).cwiseSqrt();
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(Eigen::VectorXd::Zero(order), below);
  Rule rule;
  for (Eigen::Index k = 0; k < order; ++k) {
    const double place = solver.eigenvalues()[k];
    const double weight = std::pow(solver.eigenvectors()(0, k), 2);
    if (k == order / 2) {
      rule.middle_weight = weight;
    } else {
      rule.outer.push_back({place, std::log(weight) + place * place / 2});
    }
  }
  return rule;
}

}  // namespace

const Rule& gauss_hermite(std::size_t order) {
  static const auto rules = [] {
    std::array<Rule, kMostNodes / 2 + 1> all;
    for (std::size_t k = 1; k < all.size(); ++k) all[k] = make_rule(static_cast<Eigen::Index>(2 * k + 1));
    return all;
  }();
  return rules[order / 2];
}

}  // namespace pairfuse::mixture
