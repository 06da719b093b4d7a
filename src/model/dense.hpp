#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

/// Small symmetric matrices, stored whole. Eigen stays behind these calls.
namespace pairfuse {

/// Relative damping of a diagonal, which keeps a singular system solvable and leaves others as they are.
inline constexpr double kDamping = 1e-12;

inline double damped(double diagonal, double damping, double shift) {
  constexpr double kSmallest = 1e-150;
  return std::abs(diagonal) * (1 + damping) + (shift + kSmallest);
}

/// inverse = (matrix + shift·I)⁻¹ for a positive semidefinite matrix. The two may be the same array.
void invert(const double* matrix, std::size_t size, double shift, double* inverse);

/// The same for a few rows, by sweeps that stay in registers.
template <std::size_t kSize>
void invert(const double* matrix, std::integral_constant<std::size_t, kSize> /*size*/, double shift,
            double* inverse) {
  std::array<double, kSize * kSize> swept{};
  for (std::size_t k = 0; k < swept.size(); ++k) swept[k] = matrix[k];
  for (std::size_t k = 0; k < kSize; ++k)
    swept[k * kSize + k] = damped(swept[k * kSize + k], kDamping, shift);
#pragma GCC unroll 4
  for (std::size_t k = 0; k < kSize; ++k) {
    if (!(swept[k * kSize + k] > 0)) return invert(matrix, kSize, shift, inverse);
    const double scale = 1 / swept[k * kSize + k];
    swept[k * kSize + k] = 1;
    for (std::size_t column = 0; column < kSize; ++column) swept[k * kSize + column] *= scale;
#pragma GCC unroll 4
    for (std::size_t row = 0; row < kSize; ++row) {
      if (row == k) continue;
      const double factor = std::exchange(swept[row * kSize + k], 0);
      for (std::size_t column = 0; column < kSize; ++column)
        swept[row * kSize + column] -= factor * swept[k * kSize + column];
    }
  }
  for (std::size_t k = 0; k < swept.size(); ++k) inverse[k] = swept[k];
}

/// out = matrix · vector, for a matrix of `rows` × `columns` stored row by row.
inline void multiply(const double* matrix, std::size_t rows, std::size_t columns, const double* vector,
                     double* out) {
  for (std::size_t row = 0; row < rows; ++row) {
    double sum = 0;
    for (std::size_t k = 0; k < columns; ++k) sum += matrix[row * columns + k] * vector[k];
    out[row] = sum;
  }
}

/// The lower triangular W with W'W the inverse of a positive definite matrix, of which the lower half is
/// read.
std::vector<double> inverse_cholesky(const std::vector<double>& matrix, std::size_t size);

/// The columns of a Gram matrix that are combinations of earlier ones. `scale` has the squared length that
/// each column's remainder is compared with.
std::vector<std::size_t> dependent_columns(std::vector<double> gram, const std::vector<double>& scale);

}  // namespace pairfuse
