#pragma once

#include <vector>

#include "pairfuse/matrix.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// Over the cells that are not missing.
struct ColumnSummary {
  std::vector<double> counts;
  std::vector<double> means;
  std::vector<double> deviations;  // Exactly 0 for a constant column.
};

/// Collective.
ColumnSummary summarise(const Communicator& comm, const Matrix& matrix);

}  // namespace pairfuse
