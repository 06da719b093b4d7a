#include "select/path/path.hpp"

#include <algorithm>

#include "select/path/exact_equations.hpp"
#include "select/path/lambda_grid.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// With more units than this, the fits of small clusters cost more than a search that does not need them.
constexpr Global kMostUnitsOfLongPath = 5000;
/// How often the last λ is raised, each time at least twofold.
constexpr int kMostAttempts = 12;

/// True for a large problem's default path, if its fits only offer starts to the search for the partition.
bool is_short(const Options& options, Global units) {
  return units > kMostUnitsOfLongPath && !options.path && options.refine && !options.communities &&
         options.select != "none" && options.select != "smooth";
}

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
    is_short(options, fusion_.graph.nodes().total()) ? follow(grid.short_path(), grid) : adapt(grid);
  }

 private:
  /// Goes on from a checkpoint, which may be that of a long path.
  void follow(const std::vector<double>& lambdas, const LambdaGrid& grid) {
    const auto after = [&](double lambda) { return std::ranges::upper_bound(lambdas, lambda); };
    const auto add_next = [&](double lambda) {
      add(lambda, fits_.size() + 1 + (lambdas.end() - after(lambda)));
    };
    if (path_.lambda || fits_.empty()) add_next(path_.lambda.value_or(lambdas.front()));
    while (last().summary.lambda < lambdas.back() && has_time() && !grid.is_end(last().estimate.clusters))
      add_next(*after(last().summary.lambda));
  }

  void adapt(LambdaGrid& grid) {
    const Options& options = monitor_.options();
    const auto count = static_cast<int>(options.path.value_or(kDefaultFits));
    if (path_.lambda || fits_.empty()) add(path_.lambda ? *path_.lambda : grid.first(), count);
    while (std::ssize(fits_) < count && has_time()) {
      if (!options.path && grid.is_end(last().estimate.clusters)) return;
      add(grid.next(fits_, count - static_cast<int>(fits_.size())), count);
    }
    // The last λ rests on a lower bound, so it is raised until it holds.
    if (count == 1 || !grid.can_fuse_all()) return;
    while (path_.attempts < kMostAttempts && last().summary.status == Status::converged &&
           !grid.is_end(last().estimate.clusters)) {
      const double lambda = grid.last(last());
      monitor_.forget(last().summary.lambda);
      fits_.pop_back();
      ++path_.attempts;
      add(lambda, count);
    }
  }

  [[nodiscard]] const PathFit& last() const { return fits_.back(); }
  [[nodiscard]] bool has_time() const { return last().summary.status != Status::time_limit; }

  Solution solve(double lambda) {
    if (lambda > 0 || monitor_.options().method != "multilevel") return solver_.solve(lambda);
    Solution solution = unpenalised(fusion_);
    return solution.candidate.gap <= monitor_.options().tol ? std::move(solution) : solver_.solve(lambda);
  }

  void add(double lambda, std::size_t count) {
    path_.lambda = lambda;
    path_.clock = {};
    monitor_.begin_fit(fits_.size(), count, lambda, std::exchange(path_.iterations, 0));
    Solution solution = solve(lambda);
    if (correlated_ != nullptr)
      try_exact_equations(fusion_, solver_, monitor_, *correlated_, lambda, solution);
    path_.lambda.reset();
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
};

}  // namespace

std::int64_t planned_fits(const Options& options, Global units) {
  if (!options.lambdas.empty()) return std::ssize(options.lambdas);
  return is_short(options, units) ? LambdaGrid::kShortFits : options.path.value_or(kDefaultFits);
}

void solve_path(const Fusion& fusion, Solver& solver, Monitor& monitor, Regression* correlated, Path& path) {
  const Options& options = monitor.options();
  PathSolver steps(fusion, solver, monitor, correlated, path);
  options.lambdas.empty() ? steps.automatic() : steps.given(options.lambdas);
}

}  // namespace pairfuse
