#pragma once

#include <optional>
#include <vector>

#include "select/shapes/density_tree.hpp"
#include "select/shapes/embedding.hpp"

namespace pairfuse {

/// The points on one choice of the columns' scales, with their graph and tree.
struct Scaling {
  Scaling(const Matrix& values, Embedding map, std::size_t least_size);

  Embedding embedding;
  double log_jacobian = 0;
  Matrix points;
  Neighbourhoods graph;
  DensityTree tree;
  double deviance;  ///< Of the kernel estimate, in the data's units.
};

/// The scalings of the columns as they are and standardised, unless the user has chosen; the better one
/// first. Collinear columns are also sphered, and that comes first if it is better still.
std::vector<Scaling> scalings_of(const Matrix& values, std::optional<bool> standardise,
                                 std::size_t least_size, double parameter_cost);

}  // namespace pairfuse
