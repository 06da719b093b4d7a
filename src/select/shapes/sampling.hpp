#pragma once

#include "select/selection_problem.hpp"
#include "select/shapes/point_sample.hpp"

namespace pairfuse {

/// As `unit_mean`, in the data's units.
double point_of_node(const SelectionProblem& problem, std::size_t node, double* point);

/// Collective. The units that have a value or, of many, a seeded sample that leaves out no separate part of
/// the graph. It is the same on every rank, and for every number of ranks.
PointSample draw_points(const SelectionProblem& problem);

}  // namespace pairfuse
