#pragma once

#include <span>

#include "base/vectors.hpp"
#include "pairfuse/matrix.hpp"

/// Products of small matrices that are stored row by row. They add whole rows, which is vector code where a
/// sum along a row is not, and they skip zeros.
namespace pairfuse {

/// to += factor · matrix' · vector
inline void add_product(std::span<double> to, double factor, const double* matrix,
                        std::span<const double> vector) {
  for (std::size_t row = 0; row < vector.size(); ++row) {
    if (vector[row] != 0) add_scaled(to.data(), factor * vector[row], matrix + row * to.size(), to.size());
  }
}

/// matrix += factor · left · right', for a matrix whose rows begin `stride` apart.
inline void add_outer(double* matrix, std::size_t stride, double factor, std::span<const double> left,
                      std::span<const double> right) {
  for (std::size_t row = 0; row < left.size(); ++row) {
    if (left[row] != 0) add_scaled(matrix + row * stride, factor * left[row], right.data(), right.size());
  }
}

/// vector' · matrix · vector
inline double quadratic_form(const Matrix& matrix, std::span<const double> vector) {
  double sum = 0;
  for (std::size_t row = 0; row < vector.size(); ++row) {
    if (vector[row] != 0) sum += vector[row] * dot(matrix[row], vector.data(), vector.size());
  }
  return sum;
}

inline Matrix product(const Matrix& left, const Matrix& right) {
  Matrix result(left.rows(), right.columns());
  for (std::size_t row = 0; row < left.rows(); ++row)
    add_product({result[row], right.columns()}, 1, right[0], {left[row], left.columns()});
  return result;
}

inline Matrix transposed(const Matrix& matrix) {
  Matrix result(matrix.columns(), matrix.rows());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    for (std::size_t column = 0; column < matrix.columns(); ++column)
      result[column][row] = matrix[row][column];
  }
  return result;
}

}  // namespace pairfuse
