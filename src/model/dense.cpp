#include "model/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

namespace pairfuse {
namespace {

template <int kSize>
void invert_sized(const double* matrix, Eigen::Index size, double shift, double* inverse) {
  using Square = Eigen::Matrix<double, kSize, kSize>;
  constexpr double kSmallest = 1e-150;
  const Square given = Eigen::Map<const Square>(matrix, size, size);
  Eigen::Map<Square> out(inverse, size, size);
  // Rounding can leave a singular matrix slightly indefinite; more damping then mends it.
  constexpr int kAttempts = 6;
  double damping = kDamping;
  for (int attempt = 0; attempt < kAttempts; ++attempt, damping *= 1e3) {
    Square damped = given;
    damped.diagonal().array() = given.diagonal().array().abs() * (1 + damping) + (shift + kSmallest);
    const Eigen::LLT<Eigen::Ref<Square>> factor(damped);
    if (factor.info() != Eigen::Success) continue;
    out.setIdentity();
    for (Eigen::Index column = 0; column < size; ++column) factor.solveInPlace(out.col(column));
    return;
  }
  out.setZero();
}

}  // namespace

void invert(const double* matrix, std::size_t size, double shift, double* inverse) {
  const auto order = static_cast<Eigen::Index>(size);
  switch (size) {
    case 0:
      return;
    case 1:
      return invert_sized<1>(matrix, order, shift, inverse);
    case 2:
      return invert_sized<2>(matrix, order, shift, inverse);
    case 3:
      return invert_sized<3>(matrix, order, shift, inverse);
    default:
      return invert_sized<Eigen::Dynamic>(matrix, order, shift, inverse);
  }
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
