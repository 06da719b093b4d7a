#pragma once

#include "base/buckets.hpp"
#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// The rows of a matrix at the positions `order`.
template <class Order>
Matrix rows_of(const Matrix& matrix, const Order& order) {
  return {order.size(), matrix.columns(), take_rows(matrix.values(), order, matrix.columns())};
}

}  // namespace pairfuse
