#pragma once

#include <optional>
#include <vector>

#include "select/shapes/embedding.hpp"
#include "select/shapes/valley_tree.hpp"

namespace pairfuse {

/// The points on one choice of the columns' scales, with their graph and tree.
struct View {
  View(const Matrix& values, bool standardise, std::size_t least_size);

  Embedding embedding;
  double log_jacobian = 0;
  Matrix points;
  Neighbourhoods graph;
  ValleyTree tree;
  double deviance;  ///< Of the kernel estimate, in the data's units.
};

/// The views of the columns as they are and standardised, unless the user has chosen; the better one first.
std::vector<View> views_of(const Matrix& values, std::optional<bool> standardise, std::size_t least_size,
                           double parameter_cost);

}  // namespace pairfuse
