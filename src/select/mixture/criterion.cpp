#include "select/mixture/criterion.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace pairfuse::mixture {
namespace {

double share_of(const Information& information, std::size_t component) {
  return information.size(component) / information.size(information.all());
}

/// A matrix D of few columns, such that DD' is the covariance of the centres.
Eigen::MatrixXd root_of_spread(const Parameters& at, const Information& information) {
  const auto width = static_cast<Eigen::Index>(at.dimensions().width);
  Eigen::MatrixXd root(width, at.components());
  Eigen::VectorXd shares(at.components());
  for (Eigen::Index k = 0; k < root.cols(); ++k) {
    copy_row(root.col(k).data(), &at[at.centre(k)], width);
    shares[k] = share_of(information, k);
  }
  const Eigen::VectorXd mean = root * shares;
  root = (root.colwise() - mean) * shares.cwiseSqrt().asDiagonal();
  if (root.cols() <= width) return root;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(root * root.transpose());
  return solver.eigenvectors() * solver.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal();
}

/// The λ_j of `penalty`.
Eigen::VectorXd variance_ratios(const Data& data, const Parameters& at, const Information& information) {
  Eigen::MatrixXd moves = root_of_spread(at, information);
  const Eigen::Index axes = moves.cols();
  // The information of counts still has to be rid of what the unit effects take up.
  const auto rank = static_cast<Eigen::Index>(data.density->traits().are_shares ? at.terms().rank : 0);
  moves.conservativeResize(Eigen::NoChange, axes + rank);
  copy_row(moves.data() + axes * moves.rows(), at.values.data() + at.loading(0), rank * moves.rows());
  Eigen::MatrixXd weighted = moves;
  for (Eigen::Index j = 0; j < moves.cols(); ++j)
    std::ranges::copy(information.times_mean(information.all(), moves.col(j).data()), weighted.col(j).data());
  Eigen::MatrixXd gram = moves.transpose() * weighted;
  for (Eigen::Index j = axes + rank; j-- > axes;) {
    const Eigen::VectorXd along = gram.col(j);
    gram -= along * along.transpose() / (1 + along[j]);
  }
  gram.conservativeResize(axes, axes);
  return Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(gram, Eigen::EigenvaluesOnly).eigenvalues();
}

/// What each further component pays among few units. Two groups need only one parameter more than a spread
/// of the same variance, and log m is then too little to keep chance gaps from winning. The constants hold
/// false groups to about one run in ten, in simulations of 10 to 50 units with random intercepts and slopes.
double small_sample_cost(double units) {
  constexpr double kEnoughUnits = 100;
  constexpr double kFactor = 2;
  return kFactor * std::log(std::max(1.0, kEnoughUnits / units));
}

}  // namespace

double parameter_cost(double units) {
  // For fewer units, the BIC would charge less than the AIC.
  constexpr double kFewestUnits = 8;
  return std::log(std::max(units, kFewestUnits));
}

double component_parameters(const Data& data, const Terms& terms) {
  return static_cast<double>(data.free_width() + data.dimensions.logits +
                             (terms.dispersion_per_group ? 1 : 0));
}

double count_parameters(const Data& data, const Parameters& parameters) {
  const Terms& terms = parameters.terms();
  std::size_t common = data.dimensions.shared;
  for (std::size_t scalar = 0; scalar < kScalars; ++scalar) common += terms.has(scalar) ? 1 : 0;
  if (data.has_dispersion(terms) && !terms.dispersion_per_group) ++common;
  // Normal effects can be rotated into each other without a change, and the others cannot.
  const std::size_t normal = terms.rank - (terms.effect_tails || terms.effect_skew ? 1 : terms.flat);
  common += terms.effects == Effects::factors ? terms.rank * data.free_width() - normal * (normal - 1) / 2
                                              : terms.rank;
  return static_cast<double>(parameters.components()) * component_parameters(data, terms) +
         static_cast<double>(common) - static_cast<double>(data.dimensions.logits);
}

double penalty(const Data& data, const Parameters& at, const Information& information, double cost) {
  double sum = cost * count_parameters(data, at);
  if (cost == 0 || at.components() == 1) return sum;
  sum += static_cast<double>(at.components() - 1) * small_sample_cost(information.size(information.all()));
  for (const double ratio : variance_ratios(data, at, information)) {
    for (std::size_t k = 0; k < at.components(); ++k)
      sum += std::log(std::max(1.0, share_of(information, k) * ratio));
  }
  return sum;
}

}  // namespace pairfuse::mixture
