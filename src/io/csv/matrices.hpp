#pragma once

#include <utility>
#include <vector>

#include "io/csv/table.hpp"
#include "pairfuse/matrix.hpp"

/// Matrices made from a table's columns.
namespace pairfuse {

/// Collective. Refuses a matrix that is larger than the job's memory, as dummies and absent categories can
/// make one from a small file.
Matrix zeros_if_room(const Table& table, std::size_t rows, std::size_t columns);

/// Sets columns from pairs of a position and a value per row.
void set_columns(Matrix& matrix, const std::vector<std::pair<std::size_t, const double*>>& columns);

}  // namespace pairfuse
