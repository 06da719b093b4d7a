#pragma once

#include <vector>

#include "model/regression.hpp"
#include "select/grouped.hpp"
#include "solver/solver.hpp"

namespace pairfuse {

/// A fit as the solver left it, on the nodes.
struct PathFit {
  Fit summary;  ///< All but its estimate.
  Grouped estimate;
  Global free_values = 0;
};

/// How far a path has come.
struct Path {
  std::vector<PathFit> fits;     ///< Those that are finished.
  std::optional<double> lambda;  ///< The one being solved,
  std::int64_t iterations = 0;   ///< and what an earlier run has spent on it.
  double seconds = 0;
  Stopwatch clock;      ///< For the rest.
  Global attempts = 0;  ///< How often the last λ has been raised.
};

/// The most fits that the path of this many units will have.
std::int64_t planned_fits(const Options& options, Global units);

/// Collective. Takes a path to its end: the options' values of λ in rising order, or an automatic choice.
void solve_path(const Fusion& fusion, Solver& solver, Monitor& monitor, Regression* correlated, Path& path);

}  // namespace pairfuse
