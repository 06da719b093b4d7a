#pragma once

#include "select/regions/merging.hpp"

/// Partitions that are good by least squares, for the criterion to judge. `tree` starts from single blocks.
namespace pairfuse {

/// A level at which only the floors call for merges.
inline constexpr double kFloorsOnly = -1;

/// The levels to try: 1, and halving from above the last merge. Those are left out at which the residual
/// variance, or the least that it can be, is over twice the level, for even independent noise would then make
/// regions. So are those that cut the tree as the one before does.
std::vector<double> levels_to_try(const Blocks& blocks, const MergeTree& tree, double least_variance);

/// A good partition for deviance + level · cost.
Labels propose_at(const Blocks& blocks, const MergeTree& tree, double level);

/// A good partition with about `count` regions, near this one.
Labels propose_near(const Blocks& blocks, const MergeTree& tree, const Labels& near, std::size_t count,
                    double level);

/// The tree's partition into `count` regions, from a cut that is just fine enough to have so many above the
/// floors.
Labels first_guess(const Blocks& blocks, const MergeTree& tree, std::size_t count);

}  // namespace pairfuse
