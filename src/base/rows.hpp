#pragma once

#include <array>
#include <span>

#include "base/buffer.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {

inline constexpr std::array kMatrixFields{&Rows::y, &Rows::x, &Rows::z};
inline constexpr std::array kColumnFields{&Rows::time, &Rows::offset, &Rows::trials, &Rows::weights,
                                          &Rows::status};

/// Calls `on_matrix` with y, x and z, and `on_column` with each optional column, given or not.
template <class RowsType, class OnMatrix, class OnColumn>
void for_each_field(RowsType& rows, OnMatrix on_matrix, OnColumn on_column) {
  for (const auto field : kMatrixFields) on_matrix(rows.*field);
  for (const auto field : kColumnFields) on_column(rows.*field);
}

/// Keeps the listed rows, in that order. `starts` is left to the caller.
void reorder_rows(Rows& rows, std::span<const Local> order);

/// Keeps the listed units, in that order.
void reorder_units(Rows& rows, std::span<const Local> order);

/// Copies each row of a batch to its place in `rows`, whose `starts` say how many there will be.
void place_rows(const Rows& batch, std::span<const Local> places, Rows& rows);

/// An entry of an optional column.
inline double value_or(const std::vector<double>& column, std::size_t row, double absent) {
  return column.empty() ? absent : column[row];
}

}  // namespace pairfuse
