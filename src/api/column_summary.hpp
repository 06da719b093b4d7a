#pragma once

#include <optional>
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

/// Collective. Among the columns of these matrices side by side, each less its centre, the first that is a
/// combination of those before it.
std::optional<std::size_t> first_collinear(const Communicator& comm,
                                           std::initializer_list<const Matrix*> matrices,
                                           const std::vector<double>& centres);

}  // namespace pairfuse
