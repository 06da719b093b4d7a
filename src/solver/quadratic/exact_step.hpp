#pragma once

#include "solver/quadratic/level.hpp"

/// The exact solution of a level. Every rank holds the whole level for it. All calls are collective.
namespace pairfuse {

/// The products of two p × p blocks in each step of `solve_exactly`. Infinite if memory would not suffice.
template <class Real>
double products_of_exact_step(Level<Real>& level);

/// Replaces the level's iterate by its optimum, and returns whether it did. A primal-dual interior-point
/// method finds it in some tens of steps, however badly the units' curvatures are conditioned, and each is a
/// sparse elimination. `scale` is about F − F₀.
template <class Real>
bool solve_exactly(Level<Real>& level, double scale);

}  // namespace pairfuse
