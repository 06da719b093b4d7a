#include <gtest/gtest.h>

#include <cmath>

#include "model/forms.hpp"
#include "model/regression.hpp"
#include "solver/estimates.hpp"
#include "solver/newton.hpp"
#include "solver/proximal_newton.hpp"
#include "solver/quadratic_solver.hpp"
#include "solver/reweighting.hpp"
#include "solver/solver.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// Two units with one edge, of weight 1, on this rank alone.
struct Pair {
  Pair(std::string_view name, Rows given, Penalty penalty = {&find_penalty("l2")})
      : rows(std::move(given)),
        model(find_model(name).make(rows, {})),
        graph(comm, Ownership(comm, 2), {0}, {1}, {}),
        weights(unit_weight(graph)),
        fusion(graph, weights, *model, penalty, own_fits(comm, graph.nodes(), *model)),
        conditioning(fusion) {}

  static Buffer<double> unit_weight(const LocalGraph& graph) {
    Buffer<double> weights(graph.padded_edges(), 0);
    weights[0] = 1;
    return weights;
  }
  [[nodiscard]] Partition apart() const {
    return components(graph, [](std::size_t /*edge*/) { return false; });
  }
  [[nodiscard]] Point point(double first, double second) const {
    Point at(2, model->shape());
    at.beta[0][0] = first;
    at.beta[1][0] = second;
    return at;
  }

  Communicator comm = Communicator::alone();
  Rows rows;
  std::unique_ptr<Model> model;
  LocalGraph graph;
  Buffer<double> weights;
  Fusion fusion;
  Conditioning conditioning;
};

/// Each unit has these responses in turn, and only an intercept.
Rows levels(const std::vector<double>& y) {
  Rows rows;
  rows.starts = {0, y.size() / 2, y.size()};
  rows.y = Matrix(y.size(), 1, y);
  rows.x = Matrix(y.size(), 1, std::vector<double>(y.size(), 1));
  rows.z = Matrix(y.size(), 0);
  return rows;
}

double value_of(const Quadratic& quadratic, const Point& at) {
  const auto [p, q, form] = quadratic.shape;
  // A quadratic without a constant is half of the point times the sum of its gradients there and at 0.
  double sum = dot(shared_gradient(quadratic, at).data(), at.shared.data(), q) -
               dot(quadratic.shared_linear.data(), at.shared.data(), q);
  std::vector<double> gradient(p);
  for (std::size_t node = 0; node < quadratic.nodes(); ++node) {
    node_gradient(DenseForm(p), quadratic, node, at.beta[node], at.shared, gradient.data());
    sum += dot(gradient.data(), at.beta[node], p) - dot(quadratic.linear(node), at.beta[node], p);
  }
  return sum / 2;
}

TEST(Conditioning, KeepsTheLossAndTheDifferences) {
  Random random(18, 0);
  Rows rows = levels(std::vector<double>(20));
  rows.x = rows.z = Matrix(20, 2);
  for (std::size_t row = 0; row < 20; ++row) {
    rows.y[row][0] = 100 + random.normal();
    rows.x[row][0] = 1;
    rows.x[row][1] = random.normal();
    rows.z[row][0] = rows.x[row][1] + 0.01 * random.normal();
    rows.z[row][1] = rows.z[row][0] + random.normal();
  }
  const Pair pair("gaussian", std::move(rows));
  Quadratic conditioned;
  pair.conditioning.transform(pair.fusion.expansion, conditioned);

  Point at(2, pair.model->shape());
  for (double& value : at.beta.values()) value = random.normal();
  at.shared = {random.normal(), random.normal()};
  Point original = at;
  pair.conditioning.to_original(original);
  const double expected = pair.model->loss(original) - pair.model->loss(pair.fusion.pooled());
  EXPECT_NEAR(value_of(conditioned, at), expected, 1e-7 * std::abs(expected));
  EXPECT_NEAR(original.beta[0][1] - original.beta[1][1], at.beta[0][1] - at.beta[1][1], 1e-10);
  const std::vector<double>& shared = conditioned.shared_curvature;
  EXPECT_NEAR(shared[1] / shared[0], 0, 1e-6);
  EXPECT_NEAR(shared[3] / shared[0], 1, 1e-6);

  pair.conditioning.to_conditioned(original);
  EXPECT_LT(squared_distance(original.beta[0], at.beta[0], 4), 1e-18);
  EXPECT_LT(squared_distance(original.shared.data(), at.shared.data(), 2), 1e-18);
}

TEST(Reweighting, GivesThePenaltysSlopes) {
  for (const char* name : {"mcp", "scad", "tlp"}) {
    const Penalty penalty{&find_penalty(name), 2.5};
    const Pair pair("gaussian", levels({0, 1}), penalty);
    for (const double length : {0.1, 0.9, 1.7, 4.0}) {
      std::vector<double> slope{length};
      Reweighting(pair.fusion).to_slopes(0.8, slope);
      EXPECT_NEAR(slope[0], (penalty.value(length + 1e-6, 0.8) - penalty.value(length - 1e-6, 0.8)) / 2e-6,
                  1e-8);
    }
  }
}

TEST(Reweighting, RecallsOnlyTheUnitsThatRanOff) {
  const Pair pair("binomial", levels({0, 0, 0, 1}), {&find_penalty("mcp"), 3});
  Point at = pair.point(-40, 0.25);
  EXPECT_TRUE(Reweighting(pair.fusion).recall_unbounded(at));
  EXPECT_GT(at.beta[0][0], -5);
  EXPECT_EQ(at.beta[1][0], 0.25);
}

TEST(ProximalNewton, EveryStepLowersTheObjectiveEvenFromFarOut) {
  // Plain Newton steps would throw the first unit to e^20, and then need as many to come back.
  const Pair pair("poisson", levels({2, 4, 40, 60}));
  ProximalNewton newton(pair.fusion, pair.conditioning, pair.point(-20, 6));
  for (int count = 0; count < 12; ++count) {
    const double before = pair.model->objective(newton.centre());
    Point target(2, pair.model->shape());
    newton_step(pair.comm, newton.model(), Point(target), {}, target);
    newton.model_error(target);
    newton.step(target, pair.apart(), 0);
    EXPECT_LE(pair.model->objective(newton.centre()), before + 1e-12) << count;
  }
  EXPECT_NEAR(newton.centre().beta[0][0], std::log(3), 1e-8);
  EXPECT_NEAR(newton.centre().beta[1][0], std::log(50), 1e-8);
}

TEST(ProximalNewton, TakesASeparatedPartToItsLimit) {
  const Pair pair("binomial", levels({0, 0, 0, 1}));
  Point iterate = pair.point(-1, 0);
  ProximalNewton newton(pair.fusion, pair.conditioning, iterate);
  newton.settle(pair.apart(), 0, iterate);
  EXPECT_LT(iterate.beta[0][0], -20);
  EXPECT_EQ(iterate.beta[1][0], 0);
}

TEST(QuadraticSolver, FollowsAChangeOfTheCapacities) {
  // Each unit gives way by the capacity over its two rows.
  const Pair pair("gaussian", levels({1e9, 1e9, 1e9 + 4, 1e9 + 4}));
  QuadraticSolver solver(pair.fusion, pair.conditioning, pair.fusion.expansion, pair.fusion.own(), {});
  solver.begin(1, {});
  for (const double capacity : {1.0, 3.0, 10.0}) {
    for (int round = 0; round < 20; ++round) {
      solver.round(16, [&](bool last) {
        if (last) solver.reweight([&](std::span<double> values) { values[0] = capacity; });
      });
    }
    EXPECT_NEAR(solver.iterate().beta[0][0] - 1e9, std::min(capacity / 2, 2.0), 1e-4);
  }
}

TEST(Status, AToleranceBeyondRoundingEndsEarlyWithNoProgress) {
  Random random(19, 0);
  const Options options = solve_only({0.2}, 1e-40);
  const Fit found = fit_whole(Communicator::alone(), random_points(random, 30, 2, 0.2), options).fits[0];
  EXPECT_EQ(found.status, Status::no_progress);
  EXPECT_LT(found.iterations, options.max_iterations / 2);
  EXPECT_LT(found.gap, 1e-10);
}

/// Least squares, but for a stretch where it has no slope.
class BrokenLoss : public Family {
 public:
  BrokenLoss() : Family({.steepness = 0}) {}

  void losses(const FamilyRows& rows, double* loss) const override {
    for (std::size_t row = 0; row < rows.count; ++row)
      loss[row] = std::pow(rows.y[row] - rows.eta[row], 2) / 2;
  }
  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    for (std::size_t row = 0; row < rows.count; ++row) {
      residual[row] = rows.eta[row] > 1.5 && rows.eta[row] < 1.9 ? std::nan("") : rows.y[row] - rows.eta[row];
      variance[row] = 1;
    }
  }
};

TEST(Status, ALossThatIsNotFiniteEndsAtOnceAndSpoilsNoOtherFit) {
  const Pair pair("gaussian", levels({0, 0, 0, 0, 4, 4, 4, 4}));
  const Regression model(pair.rows, {}, std::make_shared<BrokenLoss>());
  const Fusion fusion(pair.graph, pair.weights, model, pair.fusion.penalty, pair.fusion.own());
  const Options options;
  Monitor monitor(pair.comm, options);
  const std::unique_ptr<Solver> solver = make_multilevel(fusion, monitor);

  const Solution broken = solver->solve(4 * 1.7);
  EXPECT_EQ(broken.status, Status::numerical_failure);
  EXPECT_LT(broken.iterations, 200);
  EXPECT_TRUE(std::isfinite(broken.candidate.objective));
  const Solution sound = solver->solve(4 * 0.5);
  EXPECT_EQ(sound.status, Status::converged);
  EXPECT_NEAR(sound.candidate.estimate.point.beta[0][0], 0.5, 0.01);
}

}  // namespace
}  // namespace pairfuse::test
