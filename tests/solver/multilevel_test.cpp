#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "solver/quadratic/exact_step.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// A lower bound on the optimum, by coordinate ascent on the dual, one edge at a
/// time, which has nothing in common with the solver.
double dual_bound(const Whole& whole, double lambda, int passes) {
  const std::size_t p = whole.y.columns();
  Matrix beta = whole.y;
  Matrix duals(whole.edges.size(), p);
  std::vector<double> trial(p);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t e = 0; e < whole.edges.size(); ++e) {
      const Edge& edge = whole.edges[e];
      for (std::size_t k = 0; k < p; ++k)
        trial[k] = duals[e][k] + (beta[edge.from][k] - beta[edge.to][k]) / 2;
      const double length = std::sqrt(dot(trial.data(), trial.data(), p));
      const double factor = length > lambda * edge.weight ? lambda * edge.weight / length : 1;
      for (std::size_t k = 0; k < p; ++k) {
        const double change = factor * trial[k] - duals[e][k];
        duals[e][k] += change;
        beta[edge.from][k] -= change;
        beta[edge.to][k] += change;
      }
    }
  }
  // −Σ l*(−s) = Σ y'(ȳ_i − ȳ_j) − ½ Σ ‖s‖², in a form that keeps its digits at a tiny λ.
  Matrix forces(beta.rows(), p);
  for (std::size_t e = 0; e < whole.edges.size(); ++e) {
    add_scaled(forces[whole.edges[e].from], 1, duals[e], p);
    add_scaled(forces[whole.edges[e].to], -1, duals[e], p);
  }
  return dot(forces[0], whole.y[0], beta.values().size()) -
         dot(forces[0], forces[0], beta.values().size()) / 2;
}

Whole grid(Random& random, Global side, std::size_t p) {
  Whole whole{Matrix(side * side, p), {}};
  for (Global unit = 0; unit < side * side; ++unit) {
    for (std::size_t k = 0; k < p; ++k)
      whole.y[unit][k] =
          (unit % side > side / 3 ? 1 : 0) + (unit / side > side / 2 ? 2 : 0) + 0.5 * random.normal();
    if (unit % side + 1 < side) whole.edges.push_back({unit, unit + 1, 1});
    if (unit + side < side * side) whole.edges.push_back({unit, unit + side, 1});
  }
  return whole;
}

TEST(Multilevel, TwoUnitsHaveTheClosedForm) {
  const Whole whole{Matrix(3, 2, {0, 0, 3, 4, 9, 9}), {{0, 1, 1}}};
  const Communicator comm = world();
  const Result result = fit_whole(comm, whole, solve_only({0, 1, 3}, 1e-12));
  const std::vector<std::vector<double>> expected{
      {0, 0, 3, 4, 9, 9}, {0.6, 0.8, 2.4, 3.2, 9, 9}, {1.5, 2, 1.5, 2, 9, 9}};
  for (std::size_t k = 0; k < expected.size(); ++k) {
    EXPECT_LT(squared_distance(gather_estimate(comm, result.fits[k].estimate)[0], expected[k].data(), 6),
              1e-10);
    EXPECT_EQ(result.fits[k].estimate.clusters, k < 2 ? 3 : 2);
  }
}

TEST(Multilevel, MeetsAnIndependentDualBoundForEveryRowWidth) {
  const Communicator comm = world();
  for (const std::size_t p : {1, 2, 3, 7, 16, 20, 40}) {
    Random random(6, p);
    const Whole whole = random_points(random, 40, p, p == 20 ? 1 : 0.2);
    const double lambda = (p == 20 ? 0.04 : 0.25) * std::sqrt(p);
    const double bound = dual_bound(whole, lambda, 3000);
    for (const double tolerance : {1e-5, 1e-9}) {
      const Fit fit = fit_whole(comm, whole, solve_only({lambda}, tolerance)).fits[0];
      const double objective = means_objective(whole, lambda, gather_estimate(comm, fit.estimate));
      EXPECT_NEAR(fit.objective, objective, 1e-12 * objective);
      EXPECT_LT(objective / bound - 1, tolerance) << p;
    }
  }
}

TEST(Multilevel, TheGapIsNeverBelowTheTrueError) {
  const Communicator comm = world();
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(7, seed);
    const std::size_t units = 2 + random.below(30);
    const std::size_t p = 1 + random.below(5);
    Whole whole = random_points(random, units, p, 0.05 + 0.5 * random.uniform());
    const double scale = std::pow(1e6, static_cast<double>(seed % 3) - 1);
    for (double& value : whole.y.values()) value *= scale;
    for (Edge& edge : whole.edges)
      edge.weight = seed % 2 == 0 ? std::pow(10.0, 16 * random.uniform() - 8) : edge.weight;
    const double lambda =
        seed % 10 == 9 ? 0 : scale * std::pow(10.0, (seed % 2 == 0 ? 18 : 5) * (random.uniform() - 0.5));

    // Any point's objective is at least the optimum, so the error found here is at most the true one.
    const Fit tight = fit_whole(Communicator::alone(), whole, solve_only({lambda}, 1e-11)).fits[0];
    const double best =
        means_objective(whole, lambda, gather_estimate(Communicator::alone(), tight.estimate));
    EXPECT_EQ(tight.status, Status::converged) << seed;
    EXPECT_GE(best * (1 + 1e-9), dual_bound(whole, lambda, 200)) << seed;
    for (const double tolerance : {1e-1, 1e-3, 1e-6}) {
      const Fit fit = fit_whole(comm, whole, solve_only({lambda}, tolerance)).fits[0];
      EXPECT_EQ(fit.status, Status::converged) << seed;
      EXPECT_LE(fit.gap, tolerance) << seed;
      EXPECT_LE(means_objective(whole, lambda, gather_estimate(comm, fit.estimate)) - best,
                (fit.gap + 1e-13) * best)
          << seed;
    }
  }
}

TEST(Multilevel, ScalingDataAndLambdaTogetherChangesLittle) {
  Random random(8, 0);
  const Whole whole = grid(random, 20, 2);
  const auto fits_at = [&](double scale) {
    Whole scaled = whole;
    for (double& value : scaled.y.values()) value *= scale;
    std::vector<double> lambdas{0.1, 0.2, 0.4, 0.7, 1.2, 2, 4, 8};
    for (double& lambda : lambdas) lambda *= scale;
    return fit_whole(world(), scaled, solve_only(lambdas, 1e-6)).fits;
  };
  const auto sweeps = [](const std::vector<Fit>& fits) {
    return std::accumulate(fits.begin(), fits.end(), 0.0, [](double sum, const Fit& fit) {
      return sum + static_cast<double>(fit.iterations);
    });
  };
  const std::vector<Fit> base = fits_at(1);
  for (const double scale : {1e-6, 1e6}) {
    const std::vector<Fit> fits = fits_at(scale);
    EXPECT_EQ(fits[5].estimate.labels, base[5].estimate.labels);
    EXPECT_NEAR(sweeps(fits) / sweeps(base), 1, 0.25);
  }
}

TEST(Multilevel, TheRankCountChangesNeitherObjectiveNorLabels) {
  Random random(9, 0);
  const Whole whole = grid(random, 40, 2);
  const Options options = solve_only({0.3, 2, 12}, 1e-9);
  const Result serial = fit_whole(Communicator::alone(), whole, options);
  const Result parallel = fit_whole(world(), whole, options);
  for (std::size_t k = 0; k < 3; ++k) {
    EXPECT_NEAR(parallel.fits[k].objective, serial.fits[k].objective, 1e-9 * serial.fits[k].objective);
    EXPECT_EQ(world().gather_all(parallel.fits[k].estimate.labels), serial.fits[k].estimate.labels);
  }
}

TEST(Multilevel, ALongChainTakesFarFewerSweepsThanItHasUnits) {
  Random random(10, 0);
  Whole whole = random_points(random, 1, 1, 0);
  constexpr Global kUnits = 20000;
  whole.y = Matrix(kUnits, 1);
  double mean = 0;
  for (Global unit = 0; unit < kUnits; ++unit) {
    mean += (whole.y[unit][0] = random.normal() + (unit < kUnits / 2 ? 1 : 0)) / kUnits;
    if (unit > 0) whole.edges.push_back({unit - 1, unit, 1});
  }
  const Fit fit = fit_whole(world(), whole, solve_only({1e5}, 1e-6)).fits[0];
  EXPECT_NEAR(gather_estimate(world(), fit.estimate)[kUnits - 1][0], mean, 1e-3);
  EXPECT_EQ(fit.estimate.clusters, 1);
  EXPECT_LT(fit.iterations, kUnits / 10);
}

TEST(Multilevel, ConvergesOnLongStretchesNearTheirBounds) {
  Random random(15, 0);
  constexpr Global kUnits = 20000;
  Whole whole{Matrix(kUnits, 2), {}};
  for (Global unit = 0; unit < kUnits; ++unit) {
    Random segment(15, 1 + unit / 2000);
    for (int k = 0; k < 2; ++k) whole.y[unit][k] = segment.normal() + random.normal();
    if (unit > 0) whole.edges.push_back({unit - 1, unit, 1});
  }
  Options options = solve_only({1000}, 1e-6);
  options.max_iterations = 3000;
  EXPECT_EQ(fit_whole(world(), whole, options).status, Status::converged);
}

/// Chains through the units in a random order, with a break now and then.
Whole shuffled_chains(Random& random, Global units, std::size_t p, bool has_equal_weights) {
  Whole whole{Matrix(units, p), {}};
  std::vector<Global> order(units);
  std::iota(order.begin(), order.end(), 0);
  for (Global k = 1; k < units; ++k) std::swap(order[k], order[random.below(k + 1)]);
  for (Global k = 0; k < units; ++k) {
    // Whole numbers, so that there are ties.
    for (std::size_t j = 0; j < p; ++j)
      whole.y[order[k]][j] = std::round(2 * random.normal()) + (k % 16 < 8 ? 3 : 0);
    if (k > 0 && random.below(12) > 0)
      whole.edges.push_back({order[k - 1], order[k], has_equal_weights ? 1 : std::exp(random.normal())});
  }
  return whole;
}

TEST(Chains, AreSolvedInOneStepAlongAPath) {
  const Communicator comm = world();
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    Random random(16, seed);
    const Whole whole = shuffled_chains(random, 2 + static_cast<Global>(random.below(40)), 1, seed % 2 == 0);
    for (const Fit& fit : fit_whole(comm, whole, solve_only({0.1, 0.5, 1, 1.5, 4, 30, 1e200}, 1e-11)).fits) {
      const Matrix beta = gather_estimate(comm, fit.estimate);
      const double bound = dual_bound(whole, fit.lambda, 20000);
      EXPECT_EQ(fit.iterations, 1) << seed;
      EXPECT_NEAR(means_objective(whole, fit.lambda, beta), bound, 1e-9 * bound) << seed;
      const auto fused = std::ranges::count_if(whole.edges, [&](const Edge& edge) {
        return std::abs(beta[edge.from][0] - beta[edge.to][0]) < 1e-7;
      });
      EXPECT_EQ(fit.estimate.clusters, static_cast<Global>(whole.y.rows()) - fused) << seed;
    }
  }
}

TEST(Chains, ASmoothTrendHasTheClosedForm) {
  // The ends of a ramp are cut off where the triangle that is moved has the area λ, and the rest stays.
  constexpr Global kUnits = 4000;
  constexpr Global kFlat = 1000;
  Whole whole{Matrix(kUnits, 1), {}};
  for (Global unit = 0; unit < kUnits; ++unit) {
    whole.y[unit][0] = static_cast<double>(unit);
    if (unit > 0) whole.edges.push_back({unit - 1, unit, 1});
  }
  const Fit fit = fit_whole(world(), whole, solve_only({kFlat * (kFlat + 1) / 2.0}, 1e-11)).fits[0];
  const Matrix beta = gather_estimate(world(), fit.estimate);
  EXPECT_EQ(fit.iterations, 1);
  EXPECT_EQ(fit.estimate.clusters, kUnits - 2 * kFlat);
  for (Global unit = 0; unit < kUnits; ++unit)
    EXPECT_NEAR(beta[unit][0], std::clamp(unit, kFlat, kUnits - 1 - kFlat), 1e-6);
}

TEST(Chains, UnderTheL1PenaltyEachCoefficientIsAChain) {
  Random random(17, 0);
  const Whole whole = shuffled_chains(random, 50, 3, false);
  Options options = solve_only({2}, 1e-11);
  options.penalty = "l1";
  const Fit fit = fit_whole(world(), whole, options).fits[0];
  double bound = 0;
  for (std::size_t k = 0; k < 3; ++k) {
    Whole column{Matrix(50, 1), whole.edges};
    for (std::size_t unit = 0; unit < 50; ++unit) column.y[unit][0] = whole.y[unit][k];
    bound += dual_bound(column, 2, 20000);
  }
  EXPECT_EQ(fit.iterations, 1);
  EXPECT_NEAR(fit.objective, bound, 1e-9 * bound);
}

TEST(ExactStep, MeetsAnIndependentDualBoundOnForestsAndDenseGraphs) {
  const Communicator alone = Communicator::alone();
  constexpr Local kUnits = 30;
  for (const auto& [p, density] :
       {std::pair<std::size_t, double>{1, 0}, {2, 0}, {5, 0}, {1, 0.1}, {3, 0.1}, {5, 1}}) {
    Random random(18, p);
    Whole whole = random_points(random, kUnits, p, density);
    for (Edge& edge : whole.edges) edge.weight *= 0.08 / density;
    for (Local unit = 1; unit < kUnits && density == 0; unit += unit == 20 ? 2 : 1)
      whole.edges.push_back({static_cast<Global>(random.below(unit)), unit, std::exp(2 * random.normal())});
    Buffer<Local> from;
    Buffer<Local> to;
    for (const Edge& edge : whole.edges) {
      from.push_back(static_cast<Local>(edge.from));
      to.push_back(static_cast<Local>(edge.to));
    }
    const LocalGraph graph(alone, Ownership(alone, kUnits), from, to, {});
    Quadratic loss(kUnits, Shape{p});
    for (Local unit = 0; unit < kUnits; ++unit) {
      copy_row(loss.linear(unit), whole.y[unit], p);
      *loss.curvature(unit) = 1;
    }
    Level<double> level(graph, loss, {.spread = 1});
    level.set_quadratic();
    for (std::size_t edge = 0; edge < graph.edges(); ++edge) level.capacity[edge] = whole.edges[edge].weight;
    ASSERT_TRUE(solve_exactly(level, 1));
    Matrix beta(kUnits, p);
    for (Local unit = 0; unit < kUnits; ++unit) copy_row(beta[unit], &level.beta[unit * level.stride], p);
    EXPECT_NEAR(means_objective(whole, 1, beta), dual_bound(whole, 1, 20000), 1e-9) << p << ", " << density;
  }
}

TEST(Multilevel, SweepsInOnePassEqualSweepsOneAtATime) {
  for (const std::size_t p : {1, 2, 3}) {
    Random random(19, p);
    const Whole whole = grid(random, 110, p);
    Options options = solve_only({0.3}, 1e-12);
    options.max_iterations = 30;
    const Fit together = fit_whole(world(), whole, options).fits[0];
    options.trace = true;
    const Fit in_turn = fit_whole(world(), whole, options).fits[0];
    EXPECT_NEAR(together.gap, in_turn.gap, 1e-6 * in_turn.gap) << p;
    EXPECT_NEAR(together.objective, dual_bound(whole, 0.3, 300), 1e-3 * together.objective) << p;
  }
}

TEST(Path, RunsFromHardlyAnyFusionToAllAndEqualsSingleFits) {
  Random random(11, 0);
  const Whole whole = random_points(random, 60, 2, 0.06);
  Options options = solve_only({}, 1e-9);
  options.path = 20;
  const Result path = fit_whole(world(), whole, options);
  ASSERT_EQ(path.fits.size(), 20U);
  EXPECT_GT(path.fits.front().estimate.clusters, 50);
  EXPECT_EQ(path.fits.back().estimate.clusters, path.components);
  const Fit& middle = path.fits[10];
  const Fit single = fit_whole(world(), whole, solve_only({middle.lambda}, 1e-9)).fits[0];
  EXPECT_NEAR(single.objective, middle.objective, 1e-9 * middle.objective);
  EXPECT_EQ(single.estimate.labels, middle.estimate.labels);
}

TEST(Limits, AreReportedAndNeverCalledConverged) {
  Random random(12, 0);
  const Whole whole = grid(random, 15, 2);
  for (const char* method : {"multilevel", "block-splitting"}) {
    Options options = solve_only({1}, 1e-9);
    options.method = method;
    options.max_iterations = 3;
    const Result stopped = fit_whole(world(), whole, options);
    EXPECT_EQ(stopped.status, Status::iteration_limit);
    EXPECT_EQ(stopped.fits[0].iterations, 3);
    options.max_iterations = 100000;
    options.max_seconds = 0;
    EXPECT_EQ(fit_whole(world(), whole, options).status, Status::time_limit);
  }
}

TEST(Trace, HasARowPerSweepAndLeavesTheResultAlone) {
  Random random(13, 0);
  const Whole whole = grid(random, 10, 2);
  Options options = solve_only({1}, 1e-6);
  const Result plain = fit_whole(world(), whole, options);
  options.trace = true;
  const Result traced = fit_whole(world(), whole, options);
  const std::size_t width = traced.trace.columns.size();
  EXPECT_EQ(traced.fits[0].objective, plain.fits[0].objective);
  ASSERT_EQ(traced.trace.values.size(), width * plain.fits[0].iterations);
  EXPECT_NEAR(traced.trace.values[traced.trace.values.size() - width + 2], plain.fits[0].objective,
              1e-3 * plain.fits[0].objective);
}

}  // namespace
}  // namespace pairfuse::test
