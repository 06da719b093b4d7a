#pragma once

#include "model/model.hpp"
#include "solver/quadratic/level.hpp"

namespace pairfuse {

/// Collective. Where a loss is flat, its expansion says little about how far to go: a safe step is too short
/// for a unit that its edges pull in, and sweeps only creep after one that drifts out. So each set of
/// neighbours that has moved far, and alike, searches the true objective along its way.
///
/// The level's iterate has moved by `step`, and `safe` by only a safe part of it. A set that finds a better
/// place is moved there in both. To go beyond the iterate, it must gain `least_gain` with each doubling.
template <class Real>
void search_far_moves(const Model& model, Level<Real>& level, const Point& step, Point& safe,
                      double least_gain);

}  // namespace pairfuse
