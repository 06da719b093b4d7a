#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/special.hpp"
#include "base/vectors.hpp"
#include "model/regression.hpp"
#include "panels.hpp"

namespace pairfuse::test {
namespace {

constexpr std::size_t kUnits = 12;

struct Row {
  double y, eta, weight, trials, status;
};
using Unit = std::vector<Row>;

double log_choose(double n, double k) { return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1); }

double log_add(double a, double b) {
  return std::isinf(std::min(a, b)) ? std::max(a, b)
                                    : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

constexpr double kLogZero = -std::numeric_limits<double>::infinity();

/// By the recursion over the rows and the number of successes.
double conditional_logit(const Unit& unit) {
  std::vector<double> sums{0};
  double own = 0;
  double total = 0;
  for (const Row& row : unit) {
    std::vector<double> next(sums.size() + static_cast<std::size_t>(row.trials), kLogZero);
    for (std::size_t k = 0; k + sums.size() <= next.size(); ++k) {
      const double term = log_choose(row.trials, static_cast<double>(k)) + static_cast<double>(k) * row.eta;
      for (std::size_t s = 0; s < sums.size(); ++s) next[s + k] = log_add(next[s + k], sums[s] + term);
    }
    sums = next;
    own += log_choose(row.trials, row.y) + row.y * row.eta;
    total += row.y;
  }
  return unit[0].weight * (sums[static_cast<std::size_t>(total)] - own);
}

/// Efron's, with each risk set summed afresh.
double partial_likelihood(const Unit& unit) {
  double sum = 0;
  for (std::size_t at = 0; at < unit.size(); ++at) {
    const auto dies = [&](const Row& row) { return row.status == 1 && row.y == unit[at].y; };
    if (!dies(unit[at])) continue;
    const auto deaths = static_cast<double>(std::ranges::count_if(unit, dies));
    const auto before = static_cast<double>(std::ranges::count_if(std::span(unit).first(at), dies));
    double risk = kLogZero;
    double weight = 0;
    for (const Row& row : unit) {
      if (row.y >= unit[at].y)
        risk = log_add(risk, std::log(row.weight * (dies(row) ? 1 - before / deaths : 1)) + row.eta);
      weight += dies(row) ? row.weight : 0;
    }
    sum += weight / deaths * risk - unit[at].weight * unit[at].eta;
  }
  return sum;
}

double sum_of(const Unit& unit, const std::function<double(const Row&)>& term) {
  double sum = 0;
  for (const Row& row : unit) sum += row.weight * term(row);
  return sum;
}

/// −log L by its textbook formula. For gaussian, that is with a variance of 1 and without 2π.
double reference(std::string_view model, const Unit& unit, double parameter) {
  if (model == "binomial") return conditional_logit(unit);
  if (model == "cox") return partial_likelihood(unit);
  const auto count = static_cast<double>(unit.size());
  const double weights = sum_of(unit, [](const Row&) { return 1; });
  if (model == "gaussian") {
    const double mean = sum_of(unit, [](const Row& row) { return row.y - row.eta; }) / weights;
    return std::log(weights / count) / 2 + sum_of(unit, [&](const Row& row) {
             return (std::pow(row.y - row.eta - mean, 2) - std::log(row.weight) / row.weight) / 2;
           });
  }
  if (model == "poisson") {
    double rates = kLogZero;
    for (const Row& row : unit) rates = log_add(rates, std::log(row.weight * count / weights) + row.eta);
    return sum_of(unit, [&](const Row& row) { return row.y * (rates - row.eta) + log_gamma(row.y + 1); }) -
           weights / count * log_gamma(sum_of(unit, &Row::y) * count / weights + 1);
  }
  if (model == "negbin") {
    return sum_of(unit, [size = 1 / parameter](const Row& row) {
      const double total = log_add(std::log(size), row.eta);
      return row.y * (total - row.eta) + size * (total - std::log(size)) -
             log_choose(row.y + size - 1, row.y);
    });
  }
  const auto huber = [](double r) {
    return std::abs(r) < 1.345 ? r * r / 2 : 1.345 * (std::abs(r) - 1.345 / 2);
  };
  double integral = 0;
  for (int k = -30000; k <= 30000; ++k) integral += 1e-3 * std::exp(-huber(1e-3 * k));
  return sum_of(unit, [&](const Row& row) {
    return huber((row.y - row.eta) / parameter) + std::log(parameter * integral);
  });
}

class Likelihood : public testing::TestWithParam<Panel> {
 protected:
  static constexpr double kParameter = 0.7;

  [[nodiscard]] Unit unit_at(std::size_t unit, const std::vector<double>& at) const {
    Unit found;
    for (std::size_t row = rows_.first(unit); row < rows_.first(unit + 1); ++row) {
      if (!has_weight(rows_, row)) continue;
      found.push_back(
          {rows_.y[row][0], dot(rows_.x[row], at.data(), 2) + rows_.z[row][0] * at[2] + rows_.offset[row],
           value_or(rows_.weights, row, 1), value_or(rows_.trials, row, 1), value_or(rows_.status, row, 1)});
    }
    return found;
  }

  const ModelType type_ = GetParam().type();
  const Rows rows_ = GetParam().rows(kUnits);
  const Regression model_{
      rows_, {{}, {}, false, std::vector(type_.family->parameters().size(), kParameter)}, type_.family};
};

TEST_P(Likelihood, IsThatOfTheTextbook) {
  for (const double size : {0.0, 0.3, 3.0, 20.0, type_.has_free_level ? 900.0 : 1.0}) {
    const std::vector<double> at{size, -size / 2, size / 3};
    double loss = model_.sums().loss_constant + model_.sums().likelihood_constant;
    double expected = 0;
    for (std::size_t unit = 0; unit < kUnits; ++unit) {
      const double own = model_.unit_loss(unit, at.data(), &at[2]);
      EXPECT_GT(own, -1e-9);
      loss += own;
      expected += reference(type_.name, unit_at(unit, at), kParameter);
    }
    EXPECT_NEAR(loss, expected, 1e-10 * std::abs(expected)) << size;
  }
}

TEST_P(Likelihood, DerivativesMatchFiniteDifferences) {
  const std::unique_ptr<Model> exact = model_.exact_copy();
  for (std::size_t unit = 0; unit < kUnits; ++unit) {
    for (const double size : {0.3, 2.0, type_.has_free_level ? 300.0 : 1.0})
      expect_finite_differences(*exact, unit, {size, -size / 2, size / 3});
  }
}

/// The gap at a move is no less than the loss gains by that move beyond its tangent, to second order.
TEST_P(Likelihood, TheDualGapBoundsWhatAStepCanGain) {
  Point at(kUnits, model_.shape());
  Point step = at;
  step.shared = {1e-5};
  const std::optional<double> gap = model_.dual_gap(at, step);
  ASSERT_EQ(gap.has_value() || model_.is_quadratic(), model_.has_dual());
  if (!gap || model_.is_quadratic()) return;
  double curvature = 0;
  for (std::size_t unit = 0; unit < kUnits; ++unit) curvature += products_at(model_, unit, {0, 0, 0})[10];
  EXPECT_GT(*gap, 0.499e-10 * curvature);
  EXPECT_LT(*gap, 1.001e-10 * curvature);
  step.shared = {100};
  EXPECT_FALSE(model_.dual_gap(at, step));
}

TEST_P(Likelihood, AUnitsInterceptMatchesItsTotal) {
  const std::vector<double> at{0.8, -0.4, 0.3};
  ASSERT_EQ(model_.traits().has_unit_intercepts, GetParam().has_unit_intercepts);
  for (std::size_t unit = 0; unit < kUnits && GetParam().has_unit_intercepts; ++unit) {
    const double level = model_.intercept(unit, at.data(), &at[2]);
    EXPECT_NEAR(sum_of(unit_at(unit, at),
                       [&](const Row& row) { return row.y - row.trials * type_.mean(row.eta + level); }),
                0, 1e-8);
  }
}

INSTANTIATE_TEST_SUITE_P(Models, Likelihood,
                         testing::Values(Panel{"gaussian", true}, Panel{"gaussian", true, 9, 1, true},
                                         Panel{"poisson", true}, Panel{"poisson", true, 9, 1, true},
                                         Panel{"binomial", true}, Panel{"binomial", true, 300},
                                         Panel{"binomial", true, 9, 5, true}, Panel{"binomial", true, 4, 300},
                                         Panel{"cox"}, Panel{"cox", false, 40, 1, true},
                                         Panel{"negbin", false, 9, 1, true},
                                         Panel{"huber", false, 9, 1, true}));

TEST(Cox, OnlyAnOrderThatTheFitMakesCertainIsUnbounded) {
  Rows rows;
  // The first row is censored before any event, so its variance is zero at any fit.
  rows.starts = {0, 4};
  rows.y = Matrix(4, 1, {1, 2, 3, 4});
  rows.status = {0, 1, 1, 1};
  rows.x = Matrix(4, 1, {9, 3, 2, 1});
  rows.z = Matrix(4, 0);
  const std::unique_ptr<Model> model = find_model("cox").make(rows, {});
  for (const double slope : {0.0, 2.0, 30.0}) EXPECT_EQ(model->is_unbounded(0, &slope, nullptr), slope == 30);
}

TEST(Huber, ItsScaleIsTheMedianAbsoluteResidual) {
  const auto scale_of = [](std::vector<double> y, std::vector<double> weights, double mean_weight) {
    std::vector<double> scale{1};
    const std::vector<double> eta(y.size());
    find_model("huber").family->estimate_parameters(
        {std::move(y), eta, std::move(weights), mean_weight, 0, [](std::span<double>) {}}, scale);
    return scale[0] * 0.6744897501960817;
  };
  EXPECT_NEAR(scale_of({5, -1, 3}, {1, 1, 1}, 1), 3, 1e-12);
  EXPECT_NEAR(scale_of({5, -1, 3, -70}, {2, 2, 2, 2}, 2), 4, 1e-12);
  EXPECT_NEAR(scale_of({5, 3, 3, 3, -1}, {1, 0.5, 0.5, 1, 1}, 1), 3, 1e-12);
  EXPECT_GT(scale_of({0, 0, 0, 2}, {1, 1, 1, 1}, 1), 0.01);
}

}  // namespace
}  // namespace pairfuse::test
