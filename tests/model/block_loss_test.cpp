#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "model/block_family.hpp"
#include "model/regression.hpp"
#include "panels.hpp"
#include "solver/estimates.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// A normal density with a scale of its own.
class Scaled : public Family {
 public:
  Scaled() : Family({.steepness = 0}, {{"scale", 1}}) {}

  void losses(const FamilyRows& rows, double* loss) const override {
    for (std::size_t row = 0; row < rows.count; ++row)
      loss[row] = std::pow((rows.y[row] - rows.eta[row]) / rows.parameters[0], 2) / 2;
  }
  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    for (std::size_t row = 0; row < rows.count; ++row) {
      variance[row] = std::pow(rows.parameters[0], -2);
      residual[row] = (rows.y[row] - rows.eta[row]) * variance[row];
    }
  }
  double constants(const FamilyRows& rows, double* /*saturated*/) const override {
    return std::reduce(rows.weights, rows.weights + rows.count) * std::log(rows.parameters[0]);
  }
};

constexpr std::size_t kUnits = 90;  // Enough rows for several blocks.

/// These units of a panel of counts, with 4 to 9 rows each, two varying covariates and a shared one.
Rows counts(std::size_t first, std::size_t end) {
  std::vector<double> y;
  std::vector<double> x;
  std::vector<double> z;
  Rows rows;
  rows.starts = {0};
  for (std::size_t unit = first; unit < end; ++unit) {
    Random random(1, unit);
    for (std::size_t row = 0; row < 4 + unit % 6; ++row) {
      for (std::vector<double>* covariates : {&x, &x, &z}) covariates->push_back(random.normal());
      y.push_back(
          std::ceil(std::exp(static_cast<double>(unit % 3) + 0.5 * x.back() + 0.3 * random.normal())));
      rows.weights.push_back(0.5 + random.uniform());
      rows.offset.push_back(0.2 * random.normal());
    }
    rows.starts.push_back(y.size());
  }
  rows.y = Matrix(y.size(), 1, y);
  rows.x = Matrix(y.size(), 2, x);
  rows.z = Matrix(y.size(), 1, z);
  return rows;
}

TEST(BlockLoss, BlocksOfUnitsAgreeWithSingleUnits) {
  const Rows rows = counts(0, kUnits);
  const Regression model(rows, {}, conditional_poisson());
  const std::vector<double> terms{0.3, -0.2, 0.1};
  Point at(kUnits, model.shape());
  at.shared = {terms[2]};
  std::vector<Local> all(kUnits);
  for (Local unit = 0; unit < kUnits; ++unit) copy_row(at.beta[all[unit] = unit], terms.data(), 2);
  Quadratic expansion;
  model.expand(at, expansion);
  const Matrix table = model.loss_table(all, Matrix(1, 2, {terms[0], terms[1]}), at.shared);
  for (Local unit = 0; unit < kUnits; ++unit) {
    EXPECT_NEAR(table[unit][0], model.unit_loss(unit, terms.data(), &terms[2]), 1e-10);
    EXPECT_NEAR(expansion.curvature(unit)[1], products_at(model, unit, terms)[1], 1e-10);
    EXPECT_NEAR(expansion.coupling(unit)[0], products_at(model, unit, terms)[2], 1e-10);
  }
}

/// Given its total, a unit's counts say just what they say in a Poisson model with an intercept of its own.
TEST(BlockLoss, ConditionalFitIsThatWithAnInterceptPerUnit) {
  const Communicator comm = world();
  const Ownership units = uneven_shares(comm, kUnits);
  const auto first = static_cast<std::size_t>(units.global(0));
  const Rows mine = counts(first, first + units.owned());
  const Point conditional = pooled_fit(comm, units, Regression(mine, {}, conditional_poisson()));

  Rows whole = counts(0, kUnits);
  Matrix with_levels(whole.y.rows(), 1 + kUnits);
  for (std::size_t unit = 0; unit < kUnits; ++unit) {
    for (std::size_t row = whole.first(unit); row < whole.first(unit + 1); ++row) {
      with_levels[row][0] = whole.z[row][0];
      with_levels[row][1 + unit] = 1;
    }
  }
  whole.z = with_levels;
  const Communicator alone = Communicator::alone();
  const Point levels = pooled_fit(alone, Ownership(alone, kUnits), *find_model("poisson").make(whole, {}));

  EXPECT_GT(levels.beta[0][1], 0.3);
  EXPECT_NEAR(conditional.shared[0], levels.shared[0], 1e-7);
  for (std::size_t k = 0; k < 2 && units.owned() > 0; ++k)
    EXPECT_NEAR(conditional.beta[0][k], levels.beta[0][k], 1e-7);
}

TEST(BlockLoss, WhatTheLossIgnoresIsNotDetermined) {
  Rows rows = counts(0, 3);
  for (std::size_t row = rows.first(1); row < rows.first(2); ++row) rows.x[row][0] = 1;
  for (std::size_t row = rows.first(2); row < rows.first(3); ++row) rows.y[row][0] = 0;
  const Regression model(rows, {}, conditional_poisson());
  for (std::size_t unit = 0; unit < 3; ++unit) {
    EXPECT_EQ(model.rank(unit), 2 - static_cast<double>(unit));
    EXPECT_EQ(model.is_singular(unit), unit > 0);
  }
}

TEST(Family, ItsParametersReachTheLossItsDerivativesAndItsConstant) {
  const Rows rows = counts(0, 2);
  Regression model(rows, {}, std::make_shared<Scaled>());
  const Point origin(2, model.shape());
  const double at_one = model.loss(origin);
  model.set_parameters({2});
  EXPECT_NEAR(model.loss(origin), at_one / 4, 1e-12);
  EXPECT_NEAR(model.sums().likelihood_constant, model.sums().weights * std::log(2), 1e-12);
  EXPECT_NEAR(model.exact_copy()->loss(origin), at_one / 4, 1e-12);
  expect_finite_differences(model, 1, {0.3, -0.2, 0.1});
}

TEST(Model, GivesScoreAndInformationWithoutCovariates) {
  Rows rows;
  rows.y = Matrix(2, 4, {3, 0, 5, 2, 1, 4, 2, 6});
  expect_finite_differences(*find_model("multinomial").make(rows, {}), 1, {0.3, -0.2, 0.1});
  expect_finite_differences(*find_model("means").make(rows, {}), 1, {0.3, -0.2, 0.1, 1});
}

}  // namespace
}  // namespace pairfuse::test
