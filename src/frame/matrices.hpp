#pragma once

#include <utility>
#include <vector>

#include "frame/frame.hpp"
#include "pairfuse/matrix.hpp"

/// Matrices made from a frame's columns.
namespace pairfuse {

/// Collective. Refuses a matrix that is larger than the job's memory, as dummies and absent categories can
/// make one from a small file.
Matrix zeros_if_room(const Frame& frame, std::size_t rows, std::size_t columns);

/// Sets columns from pairs of a position and a value per row.
void set_columns(Matrix& matrix, const std::vector<std::pair<std::size_t, const double*>>& columns);

/// Collective. The least and the greatest of all ranks' values.
std::pair<double, double> extremes(const Communicator& comm, const std::vector<double>& values);

}  // namespace pairfuse
