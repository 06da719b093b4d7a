#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace pairfuse {

/// Numbers stored row by row. The column count holds even on a rank that has no rows.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns), values_(rows * columns) {}
  /// `values` must hold rows × columns numbers.
  Matrix(std::size_t rows, std::size_t columns, std::vector<double> values)
      : rows_(rows), columns_(columns), values_(std::move(values)) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  [[nodiscard]] std::vector<double>& values() { return values_; }

  /// The first number of a row, so that `matrix[row][column]` is an entry.
  const double* operator[](std::size_t row) const { return values_.data() + row * columns_; }
  double* operator[](std::size_t row) { return values_.data() + row * columns_; }

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<double> values_;
};

}  // namespace pairfuse
