#pragma once

#include "select/criteria/reassignment.hpp"

namespace pairfuse {

/// Collective. Hartigan's method on a fitted partition: moves single units where that pays once both clusters
/// are refitted, which in small clusters it often does though the unit is nearer its own centre. Moves are
/// proposed by their second-order gain, and kept only if the refitted objective is lower. It ends when a
/// round gains less than `Reassigner::tolerance` with this share, and the `tries` most promising moves, each
/// alone, gain nothing.
void move_single_units(Reassigner& fitter, Labelling& state, double share, std::size_t tries);

}  // namespace pairfuse
