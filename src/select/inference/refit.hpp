#pragma once

#include <functional>

#include "model/regression.hpp"
#include "select/inference/members.hpp"

namespace pairfuse {

/// Moves a point to the solution of some equations, and says if it settled.
using PointSolver = std::function<bool(Point&)>;

/// Collective. Fits each cluster without the fusion penalty, starting from `estimate`. If
/// `estimates_correlation`, a working correlation is estimated in turn with the coefficients, and keeps the
/// final value. False if the fit did not settle.
bool refit(const Communicator& comm, Model& model, bool estimates_correlation, Grouped& estimate);
/// The same, where `solve` finds the coefficients.
bool refit_by(const Communicator& comm, Model& model, bool estimates_correlation, const PointSolver& solve,
              Grouped& estimate);
/// The same for a partition of weighted members.
bool refit_members(const Communicator& comm, Model& model, const Members& members, bool estimates_correlation,
                   Grouped& estimate);

/// Collective. The solution of the exact estimating equations, from that of the faded ones. Unset, with the
/// model as it was, if they run away; otherwise the model stays exact.
std::optional<Point> try_exact(const Communicator& comm, Regression& model, const Point& faded,
                               const PointSolver& solve);

/// Collective. The refit drawn toward the pooled fit by one observation's weight. A cluster whose covariates
/// hardly vary has wild coefficients, which fit its own rows and no others.
Grouped steadied(const Communicator& comm, const Model& model, const Point& pooled, Grouped refit);

}  // namespace pairfuse
