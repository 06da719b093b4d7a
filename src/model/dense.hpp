#pragma once

#include <cstddef>
#include <vector>

/// Small symmetric matrices, stored whole. Eigen stays behind these calls.
namespace pairfuse {

/// Relative damping of a diagonal, which keeps a singular system solvable and leaves others as they are.
inline constexpr double kDamping = 1e-12;

/// inverse = (matrix + shift·I)⁻¹ for a positive semidefinite matrix. The two may be the same array.
void invert(const double* matrix, std::size_t size, double shift, double* inverse);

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
