#pragma once

#include "report/profiles.hpp"
#include "report/run_facts.hpp"

namespace pairfuse::report {

/// The units that a map or an image shows, alike on all ranks. There are none without coordinates or a grid.
struct PlacedUnits {
  /// Collective.
  PlacedUnits(const Communicator& comm, const FinishedRun& run, const ModelInfo& model,
              const Profiles& profiles);

  /// An image has every `stride`-th unit of every `stride`-th row of the grid, row by row.
  Global stride = 1;
  std::size_t height = 0;
  std::size_t width = 0;

  std::vector<std::size_t> features;
  // Per unit.
  std::vector<Global> labels;
  Matrix fitted;       ///< A column per feature; NaN where it has no value.
  Matrix coordinates;  ///< For a map.
  Matrix observed;     ///< The same for the unit's own data. It may have no rows.
};

/// One column of a matrix.
std::vector<double> column_values(const Matrix& matrix, std::size_t column);

}  // namespace pairfuse::report
