#include "model/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

namespace pairfuse {

void invert(const double* matrix, std::size_t size, double shift, double* inverse) {
  const auto order = static_cast<Eigen::Index>(size);
  const Eigen::MatrixXd given = Eigen::Map<const Eigen::MatrixXd>(matrix, order, order);
  Eigen::Map<Eigen::MatrixXd> out(inverse, order, order);
  // Rounding can leave a singular matrix slightly indefinite; more damping then mends it.
  constexpr int kAttempts = 6;
  double damping = kDamping;
  for (int attempt = 0; attempt < kAttempts; ++attempt, damping *= 1e3) {
    Eigen::MatrixXd factored = given;
    for (Eigen::Index k = 0; k < order; ++k) factored(k, k) = damped(given(k, k), damping, shift);
    const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(factored);
    if (factor.info() != Eigen::Success) continue;
    out.setIdentity();
    // Eigen's blocked solve repays its packing only beyond a few columns.
    constexpr Eigen::Index kFewColumns = 16;
    if (order > kFewColumns) return factor.solveInPlace(out);
    for (Eigen::Index column = 0; column < order; ++column) factor.solveInPlace(out.col(column));
    return;
  }
  out.setZero();
}

std::vector<double> inverse_cholesky(const std::vector<double>& matrix, std::size_t size) {
  const auto order = static_cast<Eigen::Index>(size);
  // Eigen sees the transpose, whose upper half this is.
  const Eigen::LLT<Eigen::MatrixXd, Eigen::Upper> factor(
      Eigen::Map<const Eigen::MatrixXd>(matrix.data(), order, order));
  std::vector<double> whitener(size * size);
  Eigen::Map<Eigen::MatrixXd> transposed(whitener.data(), order, order);
  transposed.setIdentity();
  factor.matrixU().solveInPlace(transposed);
  return whitener;
}

std::vector<std::size_t> dependent_columns(std::vector<double> gram, const std::vector<double>& scale) {
  constexpr double kNegligible = 1e-10;
  const auto size = static_cast<Eigen::Index>(scale.size());
  Eigen::Map<Eigen::MatrixXd> rest(gram.data(), size, size);
  std::vector<std::size_t> dependent;
  for (Eigen::Index k = 0; k < size; ++k) {
    if (rest(k, k) <= kNegligible * scale[k]) {
      dependent.push_back(k);
      continue;
    }
    for (Eigen::Index later = k + 1; later < size; ++later) {
      rest.col(later) -= rest.col(k) * (rest(later, k) / rest(k, k));
    }
  }
  return dependent;
}

}  // namespace pairfuse
