#pragma once

#include "model/design.hpp"
#include "model/regression.hpp"
#include "pairfuse/result.hpp"
#include "select/grouped.hpp"

namespace pairfuse {

/// Collective. Fits each cluster without the fusion penalty, starting from `estimate`. `correlated` is the
/// model, if it has a working correlation; if `estimate_correlation`, that is estimated in turn with the
/// coefficients, and keeps the final value. False if the fit did not settle.
bool refit(const Communicator& comm, Model& model, Regression* correlated, bool estimate_correlation,
           Grouped& estimate);

/// Standard errors in the data's own units, given the partition.
struct StandardErrors {
  Matrix per_part;
  std::vector<ErrorKind> kinds;  ///< Per part.
  std::vector<double> shared;
};

/// Collective. The sandwich over units at a refit; in a cluster with too few units for that, the model-based
/// errors with this dispersion.
StandardErrors standard_errors(const Communicator& comm, const Model& model, const Design& design,
                               const Grouped& refit, double dispersion);

/// Collective. The solution of the exact estimating equations, from that of the faded ones. `solve` moves a
/// point to it, and says if it settled. Unset, with the model as it was, if they run away; otherwise the
/// model stays exact.
std::optional<Point> try_exact(const Communicator& comm, Regression& model, const Point& faded,
                               const std::function<bool(Point&)>& solve);

/// Collective. The refit drawn toward the pooled fit by one observation's weight. A cluster whose covariates
/// hardly vary has wild coefficients, which fit its own rows and no others.
Grouped steadied(const Communicator& comm, const Model& model, const Point& pooled, Grouped refit);

}  // namespace pairfuse
