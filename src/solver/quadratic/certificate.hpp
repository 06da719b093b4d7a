#pragma once

#include "pairfuse/result.hpp"
#include "solver/fusion.hpp"
#include "solver/quadratic/piecewise.hpp"

namespace pairfuse {

/// A piecewise-constant point, and how near the optimum it is.
struct Candidate {
  Piecewise estimate;
  double objective = 0;  ///< F, without the loss's constant.
  double gap = 0;        ///< Relative to F − F₀.
  GapKind kind = GapKind::duality;
};

/// Collective. Fits γ to the point and bounds its error with these duals, whose two copies on a cut edge are
/// first made to agree. `expansion` is the loss's near the point.
template <class Real>
Candidate certify(const Fusion& fusion, const Quadratic& expansion, double lambda, Piecewise piecewise,
                  Real* dual);

/// Collective. F at β. `at` has room for ghosts, which are brought up to date.
template <class Real>
double objective_at(const Fusion& fusion, double lambda, Point& at, const Real* dual);

}  // namespace pairfuse
