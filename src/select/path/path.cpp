#include "select/path/path.hpp"

#include <algorithm>

#include "select/inference/refit.hpp"
#include "select/path/lambda_grid.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// With more units than this, the fits of small clusters cost more than a search that does not need them.
constexpr Global kMostUnitsOfLongPath = 5000;
/// Most fits take about a hundred sweeps. Where units drift, or a wide cluster is about to merge, one takes
/// thousands. A default path that only serves a search leaves that λ out; a small problem can wait longer.
constexpr std::int64_t kSweepsOfShortPath = 250;
constexpr std::int64_t kSweepsOfLongPath = 3000;
/// A long path then goes on at this multiple of the λ, and leaves out at most so many.
constexpr double kStepPastSlowFit = 2;
constexpr int kMostSlowFits = 30;
/// How often the last λ is raised, each time at least twofold.
constexpr int kMostAttempts = 12;

/// With no penalty the own fits are the answer, and a cluster is neighbours whose fits are equal.
Solution unpenalised(const Fusion& fusion) {
  const LocalGraph& graph = fusion.graph;
  const Shape& shape = fusion.model.shape();
  Point point(graph.padded_nodes(), shape);
  const Point own = fusion.own();
  std::ranges::copy(own.beta.values(), point.beta[0]);
  point.shared = own.shared;
  if (!fusion.model.has_dual()) minimise(fusion.comm(), fusion.model, nullptr, point);
  graph.halo().update(point.beta[0], shape.stride());
  Partition clusters = components(graph, [&](std::size_t edge) {
    const double* from = point.beta[graph.from()[edge]];
    return fusion.weights[edge] > 0 && std::equal(from, from + shape.p, point.beta[graph.to()[edge]]);
  });
  Quadratic expansion;
  fusion.model.expand(point, expansion);
  Buffer<float> no_duals(graph.padded_edges() * shape.stride(), 0);
  const Global free_values = clusters.count * static_cast<Global>(shape.p);
  return {
      certify(fusion, expansion, 0, {std::move(clusters), std::move(point), free_values}, no_duals.data())};
}

class PathSolver {
 public:
  PathSolver(const Fusion& fusion, Solver& solver, Monitor& monitor, Regression* correlated, Path& path)
      : fusion_(fusion),
        solver_(solver),
        monitor_(monitor),
        correlated_(correlated),
        path_(path),
        fits_(path.fits) {}

  void given(std::vector<double> lambdas) {
    std::ranges::sort(lambdas);
    lambdas.erase(std::unique(lambdas.begin(), lambdas.end()), lambdas.end());
    while (fits_.size() < lambdas.size()) add(lambdas[fits_.size()], lambdas.size());
  }

  void automatic() {
    const Options& options = monitor_.options();
    LambdaGrid grid(fusion_, options.path.has_value());
    const bool is_short = serves_search() && fusion_.graph.nodes().total() > kMostUnitsOfLongPath;
    is_short ? follow(grid.short_path(), grid) : adapt(grid);
  }

 private:
  /// True for a default path whose fits only offer starts to the search for the partition.
  [[nodiscard]] bool serves_search() const {
    const Options& options = monitor_.options();
    return !options.path && options.refine && !options.communities && options.select != "none" &&
           options.select != "smooth";
  }

  /// The sweeps after which a λ is left out, if any may be.
  [[nodiscard]] std::optional<std::int64_t> budget_of(std::int64_t sweeps) const {
    const Options& options = monitor_.options();
    const bool may_skip =
        serves_search() && options.method == "multilevel" && options.max_iterations > sweeps;
    return may_skip ? std::optional(sweeps) : std::nullopt;
  }

  /// Goes on from a checkpoint, which may be that of a long path.
  void follow(const std::vector<double>& lambdas, const LambdaGrid& grid) {
    double reached = fits_.empty() ? 0 : last().summary.lambda;
    while (path_.lambda || reached < lambdas.back()) {
      if (!path_.lambda && !fits_.empty() && (!has_time() || grid.is_end(last().estimate.clusters))) return;
      reached = path_.lambda ? *path_.lambda : *std::ranges::upper_bound(lambdas, reached);
      const auto left = static_cast<std::size_t>(lambdas.end() - std::ranges::upper_bound(lambdas, reached));
      monitor_.budget = left > 0 ? budget_of(kSweepsOfShortPath) : std::nullopt;
      add(reached, fits_.size() + 1 + left);
    }
  }

  void adapt(LambdaGrid& grid) {
    const Options& options = monitor_.options();
    const auto count = static_cast<int>(options.path.value_or(kDefaultFits));
    if (path_.lambda || fits_.empty()) add_from(path_.lambda ? *path_.lambda : grid.first(), count);
    while (std::ssize(fits_) < count && has_time()) {
      if (!options.path && grid.is_end(last().estimate.clusters)) return;
      add_from(grid.next(fits_, count - static_cast<int>(fits_.size())), count);
    }
    // The last λ rests on a lower bound, so it is raised until it holds. Beyond its reach, tlp fuses nothing.
    if (count == 1 || (fusion_.penalty.type->concave && !fusion_.penalty.type->default_concavity)) return;
    while (path_.attempts < kMostAttempts && last().summary.status == Status::converged &&
           !grid.is_end(last().estimate.clusters)) {
      const double lambda = grid.last(last());
      monitor_.forget(last().summary.lambda);
      fits_.pop_back();
      ++path_.attempts;
      add_from(lambda, count);
    }
  }

  /// Adds a fit at this λ, or at a higher one if this is slow.
  void add_from(double lambda, std::size_t count) {
    for (const std::size_t before = fits_.size(); fits_.size() == before; lambda *= kStepPastSlowFit) {
      monitor_.budget = slow_fits_ < kMostSlowFits ? budget_of(kSweepsOfLongPath) : std::nullopt;
      add(lambda, count);
      slow_fits_ += fits_.size() == before ? 1 : 0;
    }
  }

  [[nodiscard]] const PathFit& last() const { return fits_.back(); }
  [[nodiscard]] bool has_time() const { return last().summary.status != Status::time_limit; }

  Solution solve(double lambda) {
    if (lambda > 0 || monitor_.options().method != "multilevel") return solver_.solve(lambda);
    Solution solution = unpenalised(fusion_);
    return solution.candidate.gap <= monitor_.options().tol ? std::move(solution) : solver_.solve(lambda);
  }

  /// Replaces a solution of the faded estimating equations by one of the exact ones, where the clusters have
  /// one. False if the search for it ran out of iterations.
  bool make_exact(double lambda, Solution& solution) {
    constexpr Global kLeastMeanSize = 5;
    const Communicator& comm = fusion_.comm();
    const Partition& clusters = solution.candidate.estimate.clusters;
    if (solution.status != Status::converged ||
        clusters.count * kLeastMeanSize > comm.count(fusion_.model.units()))
      return true;
    const Shape& shape = fusion_.model.shape();
    const Point faded = Grouped(clusters, solution.candidate.estimate.point, shape).on_nodes(shape);
    std::optional<Solution> exact;
    const double enough = monitor_.options().tol * fusion_.error_scale(solution.candidate.objective);
    const auto refit_clusters = [&](Point& at) {
      return minimise(comm, fusion_.model, &clusters, at, enough);
    };
    const auto solve_again = [&](Point& at) {
      monitor_.go_on_from(solution.iterations);
      exact = solver_.solve(lambda);
      exact->iterations = solution.iterations += exact->iterations;
      at = exact->candidate.estimate.point;
      return exact->status == Status::converged;
    };
    // The refit is a cheap way to see that the whole solve would run away.
    if (try_exact(comm, *correlated_, faded, refit_clusters) &&
        try_exact(comm, *correlated_, faded, solve_again))
      solution = std::move(exact.value());
    correlated_->set_fading(true);
    return !exact || exact->status != Status::iteration_limit;
  }

  /// Adds no fit if the monitor's budget did not suffice.
  void add(double lambda, std::size_t count) {
    path_.lambda = lambda;
    path_.clock = {};
    monitor_.begin_fit(fits_.size(), count, lambda, std::exchange(path_.iterations, 0));
    Solution solution = solve(lambda);
    const bool is_finished =
        solution.status != Status::iteration_limit &&
        (correlated_ == nullptr || fusion_.model.is_quadratic() || make_exact(lambda, solution));
    path_.lambda.reset();
    if (monitor_.budget && !is_finished) {
      path_.seconds = 0;
      return monitor_.forget(lambda);
    }
    Candidate& candidate = solution.candidate;
    Fit summary;
    summary.lambda = lambda;
    summary.objective = candidate.objective + fusion_.loss_constant;
    summary.gap = candidate.gap;
    summary.gap_kind = candidate.kind;
    summary.iterations = solution.iterations;
    summary.status = solution.status;
    summary.estimate.clusters = candidate.estimate.clusters.count;
    summary.seconds = std::exchange(path_.seconds, 0) + path_.clock.seconds();
    fits_.push_back(
        {std::move(summary),
         Grouped(std::move(candidate.estimate.clusters), candidate.estimate.point, fusion_.model.shape()),
         candidate.estimate.free_values});
  }

  const Fusion& fusion_;
  Solver& solver_;
  Monitor& monitor_;
  Regression* correlated_;
  Path& path_;
  std::vector<PathFit>& fits_;
  int slow_fits_ = 0;
};

}  // namespace

void solve_path(const Fusion& fusion, Solver& solver, Monitor& monitor, Regression* correlated, Path& path) {
  const Options& options = monitor.options();
  PathSolver steps(fusion, solver, monitor, correlated, path);
  options.lambdas.empty() ? steps.automatic() : steps.given(options.lambdas);
}

}  // namespace pairfuse
