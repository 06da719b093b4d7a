#pragma once

#include "solver/quadratic/level.hpp"

namespace pairfuse {

/// Replaces the iterate of a level that one rank holds whole by its optimum, if its graph is a forest, and
/// returns whether it did. A primal-dual interior-point method finds it in some tens of steps, however badly
/// the units' curvatures are conditioned, and each is a block elimination from the leaves. `scale` is about F
/// − F₀.
template <class Real>
bool solve_forest(Level<Real>& level, double scale);

}  // namespace pairfuse
