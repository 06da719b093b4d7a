#include "select/inference/label_error.hpp"

#include "select/inference/member_equations.hpp"
#include "select/inference/products.hpp"

namespace pairfuse {
namespace {

/// Sums over units, with a column per entry of θ.
struct LabelSums {
  Matrix slopes;    // B, with a row per equation,
  Matrix products;  // as has Σ (Σ w U) s'.
  Matrix squares;   // Σ s s'
};

LabelSums sum_over_units(const Refit& refit, const SoftLabels& labels) {
  const auto [p, q, form] = refit.shape();
  const std::size_t length = labels.inverse_information().rows();
  const std::size_t first_shared = refit.first_shared();
  LabelSums sums{Matrix(first_shared + q, length), Matrix(first_shared + q, length), Matrix(length, length)};
  MemberEquations equations(refit.model);
  SoftLabels::Unit unit;
  std::vector<double> score(p + q);
  std::vector<double> shared_score(q);
  const std::span<const double> own = std::span(score).first(p);
  const std::span<const double> shared = std::span(score).last(q);
  for (std::size_t node = 0; node < refit.model.units(); ++node) {
    labels.describe(node, unit);
    std::ranges::fill(shared_score, 0);
    for (std::size_t k = 0; k < unit.clusters.size(); ++k) {
      const double* beta = refit.estimate.coefficients[unit.clusters[k]];
      equations.expand(node, 1, beta, refit.estimate.shared.data());
      equations.find_score(beta, refit.estimate.shared.data(), score.data());
      add_outer(sums.products[unit.clusters[k] * p], length, unit.probabilities[k], own, unit.score);
      add_scaled(shared_score.data(), unit.probabilities[k], shared.data(), q);
      if (unit.clusters.size() == 1) continue;  // A certain label does not move with θ.
      add_outer(sums.slopes[unit.clusters[k] * p], length, 1, own, {unit.slopes[k], length});
      add_outer(sums.slopes[first_shared], length, 1, shared, {unit.slopes[k], length});
    }
    add_outer(sums.products[first_shared], length, 1, shared_score, unit.score);
    for (std::size_t row = 0; row < length; ++row) {
      if (unit.score[row] != 0) add_scaled(sums.squares[row], unit.score[row], unit.score.data(), row + 1);
    }
  }
  for (Matrix* matrix : {&sums.slopes, &sums.products, &sums.squares}) refit.comm.sum(matrix->values());
  for (std::size_t row = 0; row < length; ++row) {
    for (std::size_t column = 0; column < row; ++column)
      sums.squares[column][row] = sums.squares[row][column];
  }
  return sums;
}

/// Turns each column of scores into a row of moves: e for every estimate of a cluster, and then ψ.
Matrix moves_of(const Refit& refit, const Information& information, const Matrix& columns) {
  const auto [p, q, form] = refit.shape();
  Matrix moves = transposed(columns);
  std::vector<double> scores(p + q);
  for (std::size_t row = 0; row < moves.rows(); ++row) {
    double* psi = moves[row] + refit.first_shared();
    std::vector<double> reduced(psi, psi + q);
    for (std::size_t part = 0; part < refit.clusters().parts; ++part) {
      double* own = moves[row] + part * p;
      copy_row(scores.data(), own, p);
      information.solve_own(part, scores.data(), own, reduced.data());
      refit.design.to_data_units(own, nullptr);
    }
    information.solve_shared(reduced.data(), psi);
  }
  return moves;
}

}  // namespace

void add_label_error(const Refit& refit, const Information& information, const SoftLabels& labels,
                     Matrix& joint) {
  // A unit's moves m become m + J's, so Σ m m' gains X + X', with X = J'(Σ s m' + ½ Σ s s' J).
  const LabelSums sums = sum_over_units(refit, labels);
  const Matrix jacobian = product(labels.inverse_information(), moves_of(refit, information, sums.slopes));
  Matrix right = moves_of(refit, information, sums.products);
  add_scaled(right[0], 0.5, product(sums.squares, jacobian)[0], right.values().size());
  const Matrix gain = product(transposed(jacobian), right);
  for (std::size_t row = 0; row < joint.rows(); ++row) {
    for (std::size_t column = 0; column < joint.rows(); ++column)
      joint[row][column] += gain[row][column] + gain[column][row];
  }
}

}  // namespace pairfuse
