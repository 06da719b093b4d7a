#pragma once

#include <vector>

#include "pairfuse/problem.hpp"

namespace pairfuse {

/// A part for each vertex of a small graph that one rank holds, by multilevel recursive bisection. The parts
/// have about the same load, and little weight between them. Edges may repeat, and their weights then add up.
std::vector<int> serial_parts(std::vector<Edge> edges, const std::vector<double>& loads, int parts);

}  // namespace pairfuse
