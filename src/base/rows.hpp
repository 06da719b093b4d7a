#pragma once

#include <span>

#include "base/buffer.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {

/// Calls `on_matrix` with y, x and z, and `on_column` with each optional column, given or not.
template <class RowsType, class OnMatrix, class OnColumn>
void for_each_field(RowsType& rows, OnMatrix on_matrix, OnColumn on_column) {
  for (auto* matrix : {&rows.y, &rows.x, &rows.z}) on_matrix(*matrix);
  for (auto* column : {&rows.time, &rows.offset, &rows.trials, &rows.weights}) on_column(*column);
}

/// Keeps the listed rows, in that order. `starts` is left to the caller.
void reorder_rows(Rows& rows, std::span<const Local> order);

/// Keeps the listed units, in that order.
void reorder_units(Rows& rows, std::span<const Local> order);

/// An entry of an optional column.
inline double value_or(const std::vector<double>& column, std::size_t row, double absent) {
  return column.empty() ? absent : column[row];
}

}  // namespace pairfuse
