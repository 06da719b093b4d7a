#pragma once

#include "select/criteria/reassignment.hpp"

/// Ways to change the number of clusters. Each is collective, and leaves a start for `Reassigner::relax`.
/// `draw` names the random numbers that vary one try from the next.
namespace pairfuse {

/// Cuts in two those `count` clusters which that helps most, across the direction in which their units'
/// scores spread. There must be as many clusters.
void split_clusters(Reassigner& fitter, Labelling& state, std::size_t count, std::uint64_t draw);

/// Adds `count` clusters at units of as many clusters, drawn in proportion to how badly they fit. Unlike a
/// split, this finds a small group at the edge of a large one.
void seed_clusters(Reassigner& fitter, Labelling& state, std::size_t count, std::uint64_t draw);

/// Merges into their neighbours those `count` clusters whose units lose least by it. One must be left.
void dissolve_clusters(const Reassigner& fitter, Labelling& state, std::size_t count, std::uint64_t draw);

}  // namespace pairfuse
