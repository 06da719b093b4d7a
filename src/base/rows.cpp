#include "base/rows.hpp"

#include "base/buckets.hpp"
#include "base/matrix_rows.hpp"
#include "base/vectors.hpp"

namespace pairfuse {

void reorder_rows(Rows& rows, std::span<const Local> order) {
  for_each_field(
      rows, [&](Matrix& matrix) { matrix = rows_of(matrix, order); },
      [&](std::vector<double>& column) {
        if (!column.empty()) column = take_rows(column, order);
      });
}

void reorder_units(Rows& rows, std::span<const Local> order) {
  if (rows.starts.empty()) return reorder_rows(rows, order);
  Buffer<Local> row_order;
  std::vector<std::size_t> starts{0};
  for (const Local unit : order) {
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row)
      row_order.push_back(static_cast<Local>(row));
    starts.push_back(row_order.size());
  }
  reorder_rows(rows, row_order);
  rows.starts = std::move(starts);
}

void place_rows(const Rows& batch, std::span<const Local> places, Rows& rows) {
  const std::size_t total = rows.starts.back();
  for (const auto field : kMatrixFields) {
    const Matrix& from = batch.*field;
    Matrix& to = rows.*field;
    if (to.columns() == 0) to = Matrix(total, from.columns());
    for (std::size_t k = 0; k < places.size(); ++k) copy_row(to[places[k]], from[k], from.columns());
  }
  for (const auto field : kColumnFields) {
    if ((batch.*field).empty()) continue;
    (rows.*field).resize(total);
    for (std::size_t k = 0; k < places.size(); ++k) (rows.*field)[places[k]] = (batch.*field)[k];
  }
}

}  // namespace pairfuse
