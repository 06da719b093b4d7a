#include "base/rows.hpp"

#include "base/buckets.hpp"

namespace pairfuse {

void reorder_rows(Rows& rows, std::span<const Local> order) {
  for_each_field(
      rows,
      [&](Matrix& matrix) {
        matrix = Matrix(order.size(), matrix.columns(), take_rows(matrix.values(), order, matrix.columns()));
      },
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

}  // namespace pairfuse
