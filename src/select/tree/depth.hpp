#pragma once

#include <vector>

#include "pairfuse/matrix.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. SciPy draws a tree by recursion, and fails beyond 1,000 levels, which a cluster soon has if it
/// takes in outlying units one by one. In such a tree, runs of small branches are made to join at one height,
/// as a balanced subtree. The cuts at the `kept` heights, which are in rising order, do not change.
Matrix limit_depth(const Communicator& comm, Matrix linkage, const std::vector<double>& kept);

/// True for the rows of such a run, whose branches are outliers whatever their size together.
inline bool is_tied(const Matrix& linkage, std::size_t row) {
  return (row > 0 && linkage[row - 1][2] == linkage[row][2]) ||
         (row + 1 < linkage.rows() && linkage[row + 1][2] == linkage[row][2]);
}

}  // namespace pairfuse
