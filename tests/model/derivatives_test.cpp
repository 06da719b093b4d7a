#include <gtest/gtest.h>

#include <cmath>

#include "model/forms.hpp"
#include "model/penalty.hpp"
#include "model/registry.hpp"
#include "solver/newton.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

constexpr double kStep = 1e-5;

/// Two units of six rows, with every optional column that the model takes.
Rows rows_for(const ModelType& type, Random& random, bool with_missing) {
  const bool regression = type.outcome == Outcome::response;
  Rows rows{{0, 6, 12},
            Matrix(12, regression ? 1 : 4),
            Matrix(12, regression ? 3 : 0),
            Matrix(12, regression ? 2 : 0),
            {},
            {},
            {},
            {},
            {}};
  for (double& y : rows.y.values()) y = static_cast<double>(random.below(4));
  for (Matrix* covariates : {&rows.x, &rows.z}) {
    for (double& value : covariates->values()) value = random.normal();
  }
  for (int row = 0; row < 12; ++row) {
    rows.weights.push_back(0.5 + random.uniform());
    if (regression) rows.offset.push_back(0.3 * random.normal());
    if (type.name == "binomial") rows.trials.push_back(3 + row % 2);
  }
  if (with_missing) rows.y[2][1] = std::nan("");
  return rows;
}

/// The first unit's β, and then γ.
double& coefficient(Point& point, const Shape& shape, std::size_t k) {
  return k < shape.p ? point.beta[0][k] : point.shared[k - shape.p];
}

std::vector<double> gradient_of(const Quadratic& quadratic, const Point& at) {
  std::vector<double> gradient(quadratic.shape.p);
  with_form(quadratic.shape, [&](const auto& form) {
    node_gradient(form, quadratic, 0, at.beta[0], at.shared, gradient.data());
  });
  for (const double slope : shared_gradient(quadratic, at)) gradient.push_back(slope);
  return gradient;
}

std::vector<double> gradient_at(const Model& model, const Point& at) {
  Quadratic quadratic;
  model.expand(at, quadratic);
  return gradient_of(quadratic, at);
}

class Derivatives : public testing::TestWithParam<std::pair<const char*, bool>> {};

TEST_P(Derivatives, MatchFiniteDifferences) {
  const auto [name, with_missing] = GetParam();
  Random random(1, 0);
  const Rows rows = rows_for(find_model(name), random, with_missing);
  const std::unique_ptr<Model> model =
      find_model(name).make(rows, {{0.3, rows.x.columns() > 0 ? 1U : 0U}, {}, with_missing});
  const Shape& shape = model->shape();
  Point at(2, shape);
  for (std::size_t k = 0; k < shape.p + shape.q; ++k) coefficient(at, shape, k) = 0.4 * random.normal();
  Quadratic expansion;
  model->expand(at, expansion);

  for (std::size_t k = 0; k < shape.p + shape.q; ++k) {
    Point above = at;
    Point below = at;
    coefficient(above, shape, k) += kStep;
    coefficient(below, shape, k) -= kStep;
    EXPECT_NEAR(gradient_of(expansion, at)[k],
                (model->objective(above) - model->objective(below)) / (2 * kStep), 1e-6);
    for (std::size_t l = 0; l < shape.p + shape.q; ++l) {
      EXPECT_NEAR((gradient_of(expansion, above)[l] - gradient_of(expansion, below)[l]) / (2 * kStep),
                  (gradient_at(*model, above)[l] - gradient_at(*model, below)[l]) / (2 * kStep), 1e-6);
    }
  }
}

TEST_P(Derivatives, ExpandingOneUnitAgainGivesTheWholeExpansion) {
  const auto [name, with_missing] = GetParam();
  Random random(3, 0);
  const Rows rows = rows_for(find_model(name), random, with_missing);
  const std::unique_ptr<Model> model = find_model(name).make(rows, {{0.3, 0}, {}, with_missing});
  const Shape& shape = model->shape();
  Point from(2, shape);
  for (std::size_t k = 0; k < shape.p + shape.q; ++k) coefficient(from, shape, k) = 0.4 * random.normal();
  Point to = from;
  for (std::size_t k = 0; k < shape.p; ++k) to.beta[0][k] += 0.4 * random.normal();

  Quadratic updated;
  Quadratic whole;
  model->expand(from, updated);
  model->expand_again(std::vector<Local>{0}, from, to, updated);
  model->expand(to, whole);
  const auto expect_near = [](const std::vector<double>& found, const std::vector<double>& expected) {
    for (std::size_t k = 0; k < expected.size(); ++k) EXPECT_NEAR(found[k], expected[k], 1e-10);
  };
  expect_near(updated.records.values(), whole.records.values());
  expect_near(updated.shared_linear, whole.shared_linear);
  expect_near(updated.shared_curvature, whole.shared_curvature);
}

TEST_P(Derivatives, TheTableOfLossesHasEachUnitsLoss) {
  const auto [name, with_missing] = GetParam();
  Random random(2, 0);
  const Rows rows = rows_for(find_model(name), random, with_missing);
  const std::unique_ptr<Model> model = find_model(name).make(rows, {{}, {}, with_missing});
  Matrix centres(3, model->shape().p);
  for (double& value : centres.values()) value = random.normal();
  const std::vector<double> shared(model->shape().q, 0.3);
  // Enough rows for several blocks.
  std::vector<Local> listed(200);
  for (Local& unit : listed) unit = static_cast<Local>(random.below(2));

  const Matrix table = model->loss_table(listed, centres, shared);
  for (std::size_t k = 0; k < listed.size(); ++k) {
    for (std::size_t centre = 0; centre < centres.rows(); ++centre) {
      const double loss = model->unit_loss(listed[k], centres[centre], shared.data());
      ASSERT_NEAR(table[k][centre], loss, 1e-12 * (1 + loss));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Models, Derivatives,
                         testing::Values(std::pair("means", false), std::pair("means", true),
                                         std::pair("multinomial", false), std::pair("gaussian", false),
                                         std::pair("binomial", false), std::pair("poisson", false)));

TEST(ConcavePenalties, SlopeIsTheDerivativeAndShrinkTheMinimiser) {
  constexpr double kC = 0.7;
  constexpr double kRho = 1.3;
  for (const char* name : {"mcp", "scad", "tlp"}) {
    const Penalty penalty{&find_penalty(name), 2.5};
    for (int k = 0; k < 40; ++k) {
      const double t = 0.013 + 0.1 * k;
      EXPECT_NEAR(penalty.slope(t, kC),
                  (penalty.value(t + kStep, kC) - penalty.value(t - kStep, kC)) / (2 * kStep), 1e-7)
          << name << t;
      const auto cost = [&](double x) { return penalty.value(x, kC) + kRho * (x - t) * (x - t) / 2; };
      double least = cost(0);
      for (int step = 0; step < 5000; ++step) least = std::min(least, cost(step * 1e-3));
      EXPECT_LE(cost(penalty.shrink(t, kC, kRho)), least + 1e-12) << name << t;
    }
  }
}

TEST(WorkingCorrelation, WhiteningInvertsR) {
  const std::vector<double> times{0, 1, 2.5, 7, 7.25};
  const std::size_t n = times.size();
  for (const auto kind : {WorkingCorrelation::Kind::exchangeable, WorkingCorrelation::Kind::ar1}) {
    Matrix whitener(n, n);
    Matrix product(n, n);
    for (std::size_t a = 0; a < n; ++a) {
      whitener[a][a] = 1;
      for (std::size_t b = 0; b < n; ++b)
        product[a][b] = std::pow(
            0.6, kind == WorkingCorrelation::Kind::ar1 || a == b ? std::abs(times[a] - times[b]) : 1);
    }
    const WorkingCorrelation correlation{kind, 0.6};
    correlation.whiten(times, whitener[0], n);
    correlation.whiten(times, product[0], n);
    // W R W' is the identity.
    for (std::size_t a = 0; a < n; ++a) {
      for (std::size_t b = 0; b < n; ++b) EXPECT_NEAR(dot(product[a], whitener[b], n), a == b ? 1 : 0, 1e-12);
    }
  }
}

}  // namespace
}  // namespace pairfuse::test
