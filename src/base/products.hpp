#pragma once

#include <cstddef>

/// Products of small matrices, in the processor's widest vectors. Eigen's are fixed when it is compiled, and
/// its packing costs more than a product of this size. Matrices are stored row by row, and `out` overlaps
/// no input.
namespace pairfuse {

/// `count` rows of `length` numbers.
struct RowBlock {
  const double* values;
  std::size_t count;
  std::size_t length;
};

/// Row i of `out` is `start` + Σ_k factors[i][k] · rows[k], for `outputs` rows. A null `start` is zero.
void combine_rows(const double* factors, std::size_t outputs, RowBlock rows, const double* start,
                  double* out);

/// out[k] = rows[k] · vector
void multiply_rows(RowBlock rows, const double* vector, double* out);

}  // namespace pairfuse
