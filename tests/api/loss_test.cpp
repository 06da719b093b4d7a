#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "../../examples/huber/huber.hpp"
#include "base/vectors.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

constexpr double kCorner = 1.345;

/// Every tenth row is off by `outlier`. Without a share, all units.
Simulated panel(const std::string& design, Global units, const Ownership* share, double outlier) {
  Simulation simulation;
  simulation.design = design;
  simulation.units = units;
  Simulated data =
      simulate(simulation, share != nullptr ? share->first() : 0, share != nullptr ? share->owned() : units);
  Matrix& y = data.problem.rows.y;
  for (std::size_t row = 0; row < y.rows(); row += 10) y[row][0] += row % 20 == 0 ? outlier : -outlier;
  return data;
}

Result fit_panel(const std::string& design, Global units, double outlier, const Options& options,
                 double scale = 1) {
  const Communicator comm = world();
  const Ownership share = uneven_shares(comm, units);
  Simulated data = panel(design, units, &share, outlier);
  data.problem.truth = data.truth;
  for (double& y : data.problem.rows.y.values()) y *= scale;
  return fit(comm, std::move(data.problem), options);
}

/// The Huber problem on a chain, with an intercept and a slope per unit and one shared slope, by its
/// definition.
struct ChainProblem {
  Rows rows;
  double lambda;

  [[nodiscard]] double residual(const Matrix& beta, double shared, std::size_t unit, std::size_t row) const {
    return beta[unit][0] + beta[unit][1] * rows.x[row][0] + shared * rows.z[row][0] - rows.y[row][0];
  }

  [[nodiscard]] double objective(const Matrix& beta, double shared) const {
    double sum = 0;
    for (std::size_t unit = 0; unit < rows.units(); ++unit) {
      for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
        const double size = std::abs(residual(beta, shared, unit, row));
        sum += (size * size - std::pow(std::max(size - kCorner, 0.0), 2)) / 2;
      }
      if (unit > 0) sum += lambda * std::sqrt(squared_distance(beta[unit], beta[unit - 1], 2));
    }
    return sum;
  }

  /// Condat's primal-dual iteration: a gradient step, and a projected step of the edges' duals.
  [[nodiscard]] std::pair<Matrix, double> solve() const {
    constexpr double kStep = 0.003;
    constexpr double kDualStep = 30;
    Matrix beta(rows.units(), 2);
    Matrix dual(rows.units() + 1, 2);
    double shared = 0;
    for (int iteration = 0; iteration < 20000; ++iteration) {
      const Matrix before = beta;
      const double shared_before = shared;
      for (std::size_t unit = 0; unit < rows.units(); ++unit) {
        for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
          const double pull =
              kStep * std::clamp(residual(before, shared_before, unit, row), -kCorner, kCorner);
          beta[unit][0] -= pull;
          beta[unit][1] -= pull * rows.x[row][0];
          shared -= pull * rows.z[row][0];
        }
        for (const int k : {0, 1}) beta[unit][k] -= kStep * (dual[unit][k] - dual[unit + 1][k]);
      }
      for (std::size_t unit = 1; unit < rows.units(); ++unit) {
        for (const int k : {0, 1})
          dual[unit][k] +=
              kDualStep * (2 * (beta[unit][k] - beta[unit - 1][k]) - (before[unit][k] - before[unit - 1][k]));
        const double excess = std::max(std::hypot(dual[unit][0], dual[unit][1]) / lambda, 1.0);
        for (const int k : {0, 1}) dual[unit][k] /= excess;
      }
    }
    return {beta, shared};
  }
};

TEST(UsersLoss, HuberReachesTheOptimumOfAnIndependentSolver) {
  constexpr Global kUnits = 12;
  Options options = solve_only({0.5, 6}, 1e-8);
  options.loss = std::make_shared<Huber>(1.0);
  options.graph = "chain";
  options.standardize = false;
  const Result result = fit_panel("gaussian", kUnits, 30, options);
  EXPECT_EQ(result.status, Status::converged);
  for (const Fit& found : result.fits) {
    const ChainProblem problem{panel("gaussian", kUnits, nullptr, 30).problem.rows, found.lambda};
    const auto [beta, shared] = problem.solve();
    const Matrix estimate = gather_estimate(world(), found.estimate);
    const double optimum = problem.objective(beta, shared);
    EXPECT_NEAR(problem.objective(estimate, found.estimate.shared[0]), optimum,
                options.tol * (optimum - result.unpenalised_objective));
    EXPECT_NEAR(found.objective, optimum, 1e-8 * optimum);
    EXPECT_LT(squared_distance(estimate[0], beta[0], 2 * kUnits), 1e-6);
  }
  EXPECT_LT(result.fits[1].estimate.clusters, kUnits);
}

TEST(UsersLoss, HuberFindsTheGroupsThatOutliersHideFromLeastSquares) {
  Options options;
  options.model = "gaussian";
  options.select = "bic";  // Plain least squares: the default has a term for heavy tails.
  const Result plain = fit_panel("gaussian", 90, 40, options);
  EXPECT_LT(plain.agreement.value_or(Agreement{1, 1}).adjusted_rand_index, 0.5);
  options = {};
  options.loss = std::make_shared<Huber>(1.0);
  const Result robust = fit_panel("gaussian", 90, 40, options);
  EXPECT_EQ(robust.status, Status::converged);
  EXPECT_EQ(robust.selected.estimate.clusters, 3);
  EXPECT_GT(robust.agreement.value_or(Agreement()).adjusted_rand_index, 0.9);
  EXPECT_NEAR(robust.selected.estimate.shared[0], 0.5, 3 * robust.selected.shared_std_errors[0]);
  EXPECT_LT(robust.selected.shared_std_errors[0], 0.05);
  options.loss = std::make_shared<Huber>(1e5);
  EXPECT_EQ(fit_panel("gaussian", 90, 40, options, 1e5).selected.estimate.labels,
            robust.selected.estimate.labels);
}

TEST(UsersLoss, HuberLocationHasTheSandwichErrorAtAnyScale) {
  constexpr Global kUnits = 30;
  const Rows whole = panel("gaussian", kUnits, nullptr, 30).problem.rows;
  const Communicator comm = world();
  const Ownership share = uneven_shares(comm, kUnits);
  for (const double scale : {1e-4, 1.0, 1e5}) {
    Rows rows = panel("gaussian", kUnits, &share, 30).problem.rows;
    Problem problem;
    problem.rows.starts = rows.starts;
    problem.rows.y = rows.y;
    for (double& y : problem.rows.y.values()) y *= scale;
    problem.groups.emplace(share.owned(), 0);
    Options options;
    options.loss = std::make_shared<Huber>(scale);
    const Selection selected = fit(comm, problem, options).selected;
    const double location = gather_estimate(comm, selected.estimate)[0][0] / scale;

    std::vector<double> scores(kUnits);
    double inside = 0;
    for (std::size_t unit = 0; unit < scores.size(); ++unit) {
      for (std::size_t row = whole.first(unit); row < whole.first(unit + 1); ++row) {
        scores[unit] += std::clamp(whole.y[row][0] - location, -kCorner, kCorner);
        inside += std::abs(whole.y[row][0] - location) <= kCorner ? 1 : 0;
      }
    }
    EXPECT_NEAR(std::reduce(scores.begin(), scores.end()), 0, 1e-3);
    EXPECT_NEAR(comm.gather_all(selected.std_errors.values())[0] / scale,
                std::sqrt(dot(scores.data(), scores.data(), kUnits)) / inside, 1e-6);
  }
}

struct Counts : Loss {
  double value(double y, double eta) const noexcept override { return std::exp(eta) - y * eta; }
  double slope(double y, double eta) const noexcept override { return std::exp(eta) - y; }
  double curvature(double /*y*/, double eta) const noexcept override { return std::exp(eta); }
};

TEST(UsersLoss, ThatIsPoissonsGivesThePoissonFit) {
  Options options;
  options.lambdas = {1, 8};
  options.tol = 1e-8;
  options.select = "bic";
  options.refine = false;
  Options built_in = options;
  built_in.model = "poisson";
  options.loss = std::make_shared<Counts>();
  const Result own = fit_panel("poisson", 40, 0, options);
  const Result known = fit_panel("poisson", 40, 0, built_in);
  EXPECT_EQ(own.status, Status::converged);
  for (const int k : {0, 1}) EXPECT_NEAR(own.fits[k].objective, known.fits[k].objective, 1e-5);
  EXPECT_EQ(own.selected.estimate.labels, known.selected.estimate.labels);
  EXPECT_NEAR(own.selected.estimate.shared[0], known.selected.estimate.shared[0], 1e-6);
  EXPECT_NEAR(own.selected.shared_std_errors[0], known.selected.shared_std_errors[0], 1e-6);
}

TEST(UsersLoss, IsRefusedIfItBreaksItsContract) {
  struct WrongSlope : Counts {
    double slope(double y, double eta) const noexcept override { return y - std::exp(eta); }
  };
  struct Flat : Counts {
    double curvature(double /*y*/, double /*eta*/) const noexcept override { return 0; }
  };
  Options options;
  for (const auto& loss :
       std::vector<std::shared_ptr<Loss>>{std::make_shared<WrongSlope>(), std::make_shared<Flat>()}) {
    options.loss = loss;
    EXPECT_THROW(fit_panel("poisson", 20, 0, options), InputError);
  }
  options.loss = std::make_shared<Counts>();
  EXPECT_NO_THROW(validate(options));
  options.model = "binomial";
  EXPECT_THROW(validate(options), InputError);
}

}  // namespace
}  // namespace pairfuse::test
