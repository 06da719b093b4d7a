#pragma once

#include "select/regions/merging.hpp"

/// Segments of a chain.
namespace pairfuse {

/// The segments of least deviance that are as many as those of `start` and keep the floors, by dynamic
/// programming. `tree` supplies the places for breaks on a long chain. Unset if no such segments exist.
std::optional<Labels> best_segments(const Blocks& blocks, const MergeTree& tree, const Labels& start);

/// Moves each break to the best place between its neighbours, until none moves.
Labels move_breaks(const Blocks& blocks, const Labels& labels);

/// How sure a break is, given its neighbours. Its ends are blocks.
struct BreakPlace {
  Local first;  ///< The block after it.
  Local earliest, latest;
  double probability;
  bool is_gradual;  ///< The series drifts from one level to the next, and does not jump.
};

/// The place of each break, and in `probabilities` each block's of lying in its segment. `correlation` is
/// that of neighbouring residuals, whose innovations have the variance 1.
std::vector<BreakPlace> break_places(const Blocks& blocks, const Labels& labels, double correlation,
                                     std::vector<double>& probabilities);

}  // namespace pairfuse
