#pragma once

#include "select/regions/merging.hpp"

/// Segments of a chain.
namespace pairfuse {

/// The segments of least deviance that are as many as those of `start` and keep the floors, by dynamic
/// programming. `tree` supplies the places for breaks on a long chain. Unset if no such segments exist.
std::optional<Labels> best_segments(const Atoms& atoms, const MergeTree& tree, const Labels& start);

/// Moves each break to the best place between its neighbours, until none moves.
Labels move_breaks(const Atoms& atoms, const Labels& labels);

/// How sure a break is, given its neighbours. Its ends are atoms.
struct BreakOdds {
  Local first;  ///< The atom after it.
  Local earliest, latest;
  double probability;
};

/// The odds of each break, and in `probabilities` each atom's of lying in its segment. `correlation` is that
/// of neighbouring residuals, whose innovations have the variance 1.
std::vector<BreakOdds> break_odds(const Atoms& atoms, const Labels& labels, double correlation,
                                  std::vector<double>& probabilities);

}  // namespace pairfuse
