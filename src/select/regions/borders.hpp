#pragma once

#include "select/regions/blocks.hpp"

/// Borders between the regions of a graph that is no chain.
namespace pairfuse {

/// Lowers deviance + level · cost. In turn, each border is drawn again by a minimum cut, which may split a
/// region, and regions merge up to `merge_level`. The result keeps the floors.
Labels redraw_borders(const Blocks& blocks, Labels labels, double level, double merge_level);

/// Each block's and island's probability of its region, given its neighbours' regions, if the deviance is
/// `level` times too large.
std::vector<double> region_probabilities(const Blocks& blocks, const Labels& labels, double level);

}  // namespace pairfuse
