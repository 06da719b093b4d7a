#include "select/path/exact_equations.hpp"

#include "select/grouped.hpp"
#include "select/inference/refit.hpp"
#include "solver/newton.hpp"

namespace pairfuse {

void try_exact_equations(const Fusion& fusion, Solver& solver, Monitor& monitor, Regression& correlated,
                         double lambda, Solution& solution) {
  // Among smaller clusters, one nearly always has no solution.
  constexpr Global kLeastMeanSize = 5;
  const Communicator& comm = fusion.comm();
  const Partition& clusters = solution.candidate.estimate.clusters;
  if (fusion.model.is_quadratic() || solution.status != Status::converged ||
      clusters.count * kLeastMeanSize > fusion.graph.nodes().total())
    return;
  const Shape& shape = fusion.model.shape();
  const Point faded = Grouped(clusters, solution.candidate.estimate.point, shape).on_nodes(shape);
  const double enough = monitor.options().tol * fusion.error_scale(solution.candidate.objective);
  const auto refit_clusters = [&](Point& at) { return minimise(comm, fusion.model, &clusters, at, enough); };
  std::optional<Solution> exact;
  const auto solve_again = [&](Point& at) {
    monitor.go_on_from(solution.iterations);
    exact = solver.solve(lambda);
    exact->iterations = solution.iterations += exact->iterations;
    at = exact->candidate.estimate.point;
    return exact->status == Status::converged;
  };
  // The refit is a cheap way to see that the whole solve would diverge.
  if (try_exact(comm, correlated, faded, refit_clusters) && try_exact(comm, correlated, faded, solve_again))
    solution = std::move(exact.value());
  correlated.set_fading(true);
}

}  // namespace pairfuse
