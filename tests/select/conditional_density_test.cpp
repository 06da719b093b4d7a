#include <algorithm>
#include <numeric>

#include "../model/panels.hpp"
#include "base/special.hpp"
#include "select/mixture/unit_likelihood.hpp"

namespace pairfuse::mixture {
namespace {

constexpr std::size_t kUnits = 8;

struct Case {
  test::Panel panel;
  Terms terms;
};

/// The densities of units whose level is free.
class ConditionalDensity : public testing::TestWithParam<Case> {
 protected:
  ConditionalDensity() {
    Random random(3, 0);
    for (double& value : at_.values) value = 0.4 * random.normal();
    // The scale of the data, so that no component is negligible for a unit.
    for (std::size_t k = 0; k < 2 && type_.family->traits().is_quadratic; ++k) at_[at_.dispersion(k)] += 1;
  }

  double total(const Parameters& at, std::vector<double>* gradient = nullptr) {
    UnitLikelihood unit(*density_, covariates_, at);
    double sum = 0;
    for (Local k = 0; k < kUnits; ++k) {
      sum += unit.evaluate(k);
      if (gradient != nullptr) unit.add_gradient(1, gradient->data());
    }
    return sum;
  }

  /// One evaluation, with the first component's dispersion.
  Batch evaluate(Density& density, std::size_t unit, const std::vector<double>& eta) const {
    density.prepare(at_);
    Batch batch;
    batch.resize(1, eta.size());
    std::ranges::copy(eta, batch.eta.begin());
    batch.scalars[0].dispersion = at_[at_.dispersion(0)];
    density.evaluate(density.rows(unit), batch);
    return batch;
  }

  const Terms terms_ = GetParam().terms;
  const ModelType type_ = GetParam().panel.type();
  const Rows rows_ = GetParam().panel.rows(kUnits);
  const Matrix covariates_{kUnits, 1, std::vector<double>(kUnits, 1)};
  Parameters at_{{2, 1, 1}, terms_, 2};
  const std::unique_ptr<Density> density_ =
      make_density(type_, rows_, {.curve_index = {0.2, 0.7, -0.3, 0.1}});
};

TEST_P(ConditionalDensity, GradientMatchesFiniteDifferences) {
  constexpr double kStep = 1e-4;
  std::vector<double> gradient(at_.values.size());
  total(at_, &gradient);
  for (std::size_t k = 0; k < gradient.size(); ++k) {
    Parameters above = at_;
    Parameters below = at_;
    above[k] += kStep;
    below[k] -= kStep;
    // A quadrature's gradient is that of the integral, and not quite that of the rule.
    const double tolerance = (at_.latents() > 0 ? 0.03 : 1e-5) * (1 + std::abs(gradient[k]));
    EXPECT_NEAR(gradient[k], (total(above) - total(below)) / (2 * kStep), tolerance) << k;
  }
}

TEST_P(ConditionalDensity, InformationIsTheCurvatureInEta) {
  constexpr double kStep = 1e-6;
  const UnitRows rows = density_->rows(kUnits - 1);
  const std::vector<double> eta(rows.column(0), rows.column(1));
  std::vector<double> moved = eta;
  add_scaled(moved.data(), kStep, rows.column(1), rows.count);
  const Batch there = evaluate(*density_, rows.unit, moved);
  const Batch here = evaluate(*density_, rows.unit, eta);
  std::vector<double> weighed(rows.count);
  here.weigh(0, rows.column(1), weighed.data());
  // An overdispersed density gives its expected information, which has only to ignore the level.
  EXPECT_NEAR(std::reduce(weighed.begin(), weighed.end()), 0, 1e-9);
  for (std::size_t row = 0; row < rows.count && !terms_.overdispersion; ++row)
    EXPECT_NEAR(weighed[row], (here.slopes[row] - there.slopes[row]) / kStep, 1e-4);
}

INSTANTIATE_TEST_SUITE_P(
    Models, ConditionalDensity,
    testing::Values(Case{{"gaussian", true}, {}},
                    Case{{"gaussian", true, 9, 1, true}, {.serial = true, .curve = true}},
                    Case{{"gaussian", true}, {Effects::factors, 2}},
                    Case{{"gaussian", true}, {Effects::factors, 1, false, false, true}},
                    Case{{"poisson", true, 9, 1, true}, {}},
                    Case{{"poisson", true, 9, 1, true}, {.overdispersion = true}},
                    Case{{"poisson", true}, {Effects::factors, 2}},
                    Case{{"binomial", true, 9, 3, true}, {.curve = true}},
                    Case{{"binomial", true}, {Effects::factors, 2}}, Case{{"cox", false, 9, 1, true}, {}},
                    Case{{"cox"}, {Effects::factors, 2}}));

/// Differences between two values of η, so that constants drop out.
double log_ratio(const std::function<double(const std::vector<double>&)>& log_density, const UnitRows& rows) {
  return log_density({rows.column(0), rows.column(1)}) - log_density({rows.column(1), rows.column(2)});
}

class NormalLevel : public ConditionalDensity {};

TEST_P(NormalLevel, IsIntegratedOut) {
  const std::unique_ptr<Density> whole = make_density(find_model("gaussian"), rows_, {});
  const std::size_t unit = kUnits - 1;
  const UnitRows rows = density_->rows(unit);
  std::vector<double> eta(rows.column(0), rows.column(1));
  const double found = evaluate(*density_, unit, eta).scalars[0].log_density;
  constexpr double kStep = 0.01;
  double integral = 0;
  for (double& value : eta) value -= 1000 * kStep;
  for (int k = 0; k < 2000; ++k) {
    integral += kStep * std::exp(evaluate(*whole, unit, eta).scalars[0].log_density);
    for (double& value : eta) value += kStep;
  }
  EXPECT_NEAR(found, std::log(integral), 1e-8);
}

INSTANTIATE_TEST_SUITE_P(Models, NormalLevel,
                         testing::Values(Case{{"gaussian", true}, {}},
                                         Case{{"gaussian", true, 9, 1, true}, {.serial = true}}));

class CountsGivenTheirTotal : public ConditionalDensity {};

TEST_P(CountsGivenTheirTotal, AreDirichletMultinomial) {
  const UnitRows rows = density_->rows(kUnits - 1);
  const double size = static_cast<double>(rows.count) * std::exp(-at_[at_.dispersion(0)]);
  const auto found = [&](const std::vector<double>& eta) {
    return evaluate(*density_, rows.unit, eta).scalars[0].log_density;
  };
  const auto expected = [&](const std::vector<double>& eta) {
    double rates = 0;
    for (const double value : eta) rates += std::exp(value);
    double sum = 0;
    for (std::size_t row = 0; row < rows.count; ++row) {
      const double part = size * std::exp(eta[row]) / rates;
      sum += log_gamma(part + rows.y[row]) - log_gamma(part);
    }
    return sum;
  };
  EXPECT_NEAR(log_ratio(found, rows), log_ratio(expected, rows), 1e-5);
}

INSTANTIATE_TEST_SUITE_P(Models, CountsGivenTheirTotal,
                         testing::Values(Case{{"poisson", true}, {.overdispersion = true}}));

}  // namespace
}  // namespace pairfuse::mixture
