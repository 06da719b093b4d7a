#include "select/mixture/unit_likelihood.hpp"
#include "base/special.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "select/mixture/rising_factorials.hpp"

namespace pairfuse::mixture {
namespace {

struct Case {
  const char* model;
  Terms terms;
  double trials = 1;
};

constexpr std::size_t kUnits = 12;
constexpr std::size_t kRows = 6;
constexpr std::size_t kCategories = 4;

double log_choose(double n, double k) { return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1); }
double log_beta(double a, double b) { return log_gamma(a) + log_gamma(b) - log_gamma(a + b); }
double logistic(double eta) { return 1 / (1 + std::exp(-eta)); }

/// Two components, and the likelihood by textbook formulas and a fine grid.
class UnitLikelihoodTest : public testing::TestWithParam<Case> {
 protected:
  UnitLikelihoodTest() {
    Random random(3, 0);
    const bool counts = model_ == "multinomial";
    const std::size_t each = counts ? 1 : kRows;
    rows_.y = Matrix(kUnits * each, counts ? kCategories : 1);
    rows_.x = Matrix(kUnits * each, counts ? 0 : 2);
    rows_.z = Matrix(kUnits * each, counts ? 0 : 1);
    for (std::size_t unit = 0; unit <= kUnits; ++unit) rows_.starts.push_back(unit * each);
    for (double& y : rows_.y.values())
      y = model_ == "gaussian" ? 1.3 * random.normal()
                               : static_cast<double>(random.below(model_ == "binomial" ? GetParam().trials + 1
                                                                  : counts             ? 30
                                                                                       : 5));
    for (std::size_t row = 0; row < rows_.y.rows() && !counts; ++row) {
      rows_.x[row][0] = 1;
      rows_.x[row][1] = random.normal();
      rows_.z[row][0] = random.normal();
      rows_.offset.push_back(0.1 * random.normal());
      rows_.weights.push_back(0.5 + random.uniform());
      if (model_ == "binomial") rows_.trials.push_back(GetParam().trials);
    }
    for (std::size_t unit = 0; unit < kUnits; ++unit)
      covariates_[unit][0] = 1, covariates_[unit][1] = random.normal();
    for (double& value : at_.values) value = 0.4 * random.normal();
    for (std::size_t k = 0; k < 2 && terms_.overdispersion; ++k) at_[at_.dispersion(k)] -= 2;
    for (std::size_t j = 0; j < terms_.rank; ++j) at_[at_.loading(j) + j] = model_ == "binomial" ? 1.5 : 0.6;
    at_[at_.scalar(kTails)] = 1;
    at_[at_.scalar(kShift)] = 0.4;
    at_[at_.scalar(kFlatness)] = -1.5;
    density_ = make_density(find_model(model_), rows_,
                            {.variance_index = {0, 0.7, -0.3, 0.1}, .curve_index = {0, 0.7, -0.3, 0.1}});
  }

  [[nodiscard]] double log_counts(std::size_t unit, const std::vector<double>& logits, double size) const {
    double normaliser = 0;
    double total = 0;
    for (std::size_t a = 0; a < kCategories; ++a)
      normaliser += std::exp(logits[a]), total += rows_.y[unit][a];
    double sum =
        log_gamma(total + 1) + (terms_.overdispersion ? log_gamma(size) - log_gamma(size + total) : 0);
    for (std::size_t a = 0; a < kCategories; ++a) {
      const double y = rows_.y[unit][a];
      const double share = std::exp(logits[a]) / normaliser;
      sum += (terms_.overdispersion ? log_gamma(size * share + y) - log_gamma(size * share)
                                    : y * std::log(share)) -
             log_gamma(y + 1);
    }
    return sum;
  }

  [[nodiscard]] double log_skewed(double value, double scale, Scalar tails, Scalar skew) const {
    const double stretch = std::exp(1.2 * std::tanh(at_.value_of(skew).value_or(0)));
    const double t = value / scale * (value > 0 ? 1 / stretch : stretch);
    const double width = scale * (stretch + 1 / stretch) / 2;
    if (!terms_.has(tails)) return -t * t / 2 - std::log(width * std::sqrt(2 * std::numbers::pi));
    const double freedom = 2 + std::exp(at_[at_.scalar(tails)]);
    return -(freedom + 1) / 2 * std::log1p(t * t / freedom) - log_beta(freedom / 2, 0.5) -
           std::log(width * std::sqrt(freedom));
  }

  [[nodiscard]] double log_count(double y, double eta, double size) const {
    if (model_ == "poisson") {
      const double rate = std::exp(eta);
      if (!terms_.overdispersion) return y * eta - rate - log_gamma(y + 1);
      return log_choose(y + size - 1, y) + y * std::log(rate / (rate + size)) +
             size * std::log(size / (rate + size));
    }
    const double n = GetParam().trials;
    const double yes = logistic(eta);
    const double no = logistic(-eta);
    return log_choose(n, y) + (terms_.overdispersion ? log_beta(y + size * yes, n - y + size * no) -
                                                           log_beta(size * yes, size * no)
                                                     : y * std::log(yes) + (n - y) * std::log(no));
  }

  [[nodiscard]] double log_density(std::size_t unit, const std::vector<double>& beta, double dispersion,
                                   double shift) const {
    if (model_ == "multinomial") return log_counts(unit, beta, std::exp(-dispersion));
    const double serial = terms_.serial ? at_[at_.scalar(kSerial)] : 0;
    double sum = 0;
    double before = 0;
    for (std::size_t row = unit * kRows; row < (unit + 1) * kRows; ++row) {
      const double y = rows_.y[row][0];
      const double index = 0.7 * rows_.x[row][1] - 0.3 * rows_.z[row][0] + 0.1;
      const double weight =
          rows_.weights[row] * std::exp(-2 * at_.value_of(kVarianceTrend).value_or(0) * index);
      double eta =
          beta[0] + beta[1] * rows_.x[row][1] + at_[at_.shared()] * rows_.z[row][0] + rows_.offset[row];
      eta += at_.value_of(kCurve).value_or(0) * index * index;
      if (terms_.effects == Effects::root_level)
        eta = 2 * std::log(std::log1p(std::expm1(2 * std::exp(eta / 2)) * std::exp(shift)) / 2);
      if (model_ == "gaussian") {
        const double r = std::tanh(serial);
        const double scale = std::exp(dispersion + shift) / (row == unit * kRows ? std::sqrt(1 - r * r) : 1);
        sum += log_skewed(std::sqrt(weight) * (y - eta) - r * before, scale, kTails, kSkew) +
               std::log(weight) / 2;
        before = std::sqrt(weight) * (y - eta);
      } else {
        const double extra = terms_.extra_zeros ? logistic(at_[at_.scalar(kExtraZeros)]) : 0;
        const double density = std::exp(log_count(y, eta + serial * before, std::exp(-dispersion)));
        sum += weight * std::log((1 - extra) * density + (y == 0 ? extra : 0));
        before = model_ == "poisson" ? std::log((y + 1) / (std::exp(eta) + 1))
                                     : y / GetParam().trials - logistic(eta);
      }
    }
    return sum;
  }

  /// Over the latent variables from the jth on.
  [[nodiscard]] double integral(std::size_t unit, const std::vector<double>& beta, double dispersion,
                                double shift, std::size_t j) const {
    constexpr int kHalf = 18;
    constexpr double kStep = 0.25;
    if (j == at_.latents()) return std::exp(log_density(unit, beta, dispersion, shift));
    const double step = at_.latents() == 1 ? kStep / 4 : kStep;
    const int half = at_.latents() == 1 ? 10 * kHalf : j < terms_.flat ? 3 * kHalf / 2 : kHalf;
    double sum = 0;
    for (int k = -half; k <= half; ++k) {
      const double u = k * step;
      std::vector<double> moved = beta;
      const double normal_share = j < terms_.flat ? logistic(at_[at_.scalar(kFlatness)]) : 1;
      const double uniform = std::sqrt(12.0) * (std::erfc(-u / std::numbers::sqrt2) - 1) / 2;
      if (j < terms_.rank)
        add_scaled(moved.data(), std::lerp(uniform, u, normal_share), &at_[at_.loading(j)], moved.size());
      sum += step *
             std::exp(j == 0 ? log_skewed(u, 1, kEffectTails, kEffectSkew)
                             : -(u * u + std::log(2 * std::numbers::pi)) / 2) *
             integral(unit, moved, dispersion, j < terms_.rank ? 0 : u * at_[at_.scalar(kShift)], j + 1);
    }
    return sum;
  }

  [[nodiscard]] double reference(std::size_t unit) const {
    double sum = 0;
    double odds = 0;
    for (std::size_t k = 0; k < 2; ++k) {
      const double own = std::exp(dot(&at_[at_.logits(k)], covariates_[unit], 2));
      sum +=
          own * integral(unit, {&at_[at_.centre(k)], &at_[at_.dispersion(k)]}, at_[at_.dispersion(k)], 0, 0);
      odds += own;
    }
    return std::log(sum / odds);
  }

  [[nodiscard]] double reference_of_first(std::size_t units) const {
    double sum = 0;
    for (std::size_t unit = 0; unit < units; ++unit) sum += reference(unit);
    return sum;
  }

  double total(std::size_t units, std::vector<double>* gradient = nullptr) {
    UnitLikelihood unit(*density_, covariates_, at_);
    double sum = 0;
    for (Local node = 0; node < units; ++node) {
      // A second search starts at the first one's modes, as in a fit.
      std::vector<double> modes(2 * at_.latents() + 1);
      for (int pass = 0; pass < 4; ++pass) unit.evaluate(node, std::array<Local, 2>{0, 1}, modes.data());
      sum += unit.evaluate(node, std::array<Local, 2>{0, 1}, modes.data());
      if (gradient != nullptr) unit.add_gradient(1, gradient->data());
    }
    return sum;
  }

  std::string model_ = GetParam().model;
  Terms terms_ = GetParam().terms;
  Rows rows_;
  Matrix covariates_{kUnits, 2};
  Parameters at_{
      {model_ == "multinomial" ? kCategories : 2, model_ == "multinomial" ? 0U : 1U, 2}, terms_, 2};
  std::unique_ptr<Density> density_;
};

TEST_P(UnitLikelihoodTest, EqualsTheTextbookIntegral) {
  EXPECT_NEAR(total(kUnits) / kUnits, reference_of_first(kUnits) / kUnits, at_.latents() == 0 ? 1e-6 : 0.007);
}

TEST_P(UnitLikelihoodTest, HasTheGradientOfTheTextbookIntegral) {
  constexpr double kStep = 1e-6;
  // The grid is dear in several dimensions.
  const std::size_t units = at_.latents() < 2 ? kUnits : at_.latents() == 2 ? 3 : 1;
  std::vector<double> gradient(at_.values.size());
  total(units, &gradient);
  const double here = reference_of_first(units);
  for (std::size_t k = 0; k < gradient.size(); ++k) {
    const double kept = std::exchange(at_[k], at_[k] + kStep);
    const double slope = (reference_of_first(units) - here) / kStep;
    at_[k] = kept;
    EXPECT_NEAR(gradient[k], slope,
                (at_.latents() == 0  ? 1e-4
                 : at_.latents() < 3 ? 0.03
                                     : 0.08) *
                    (std::sqrt(units) + std::abs(slope)))
        << "parameter " << k;
  }
}

constexpr Effects kFactors = Effects::factors;
INSTANTIATE_TEST_SUITE_P(
    Terms, UnitLikelihoodTest,
    testing::Values(
        Case{"gaussian", {}}, Case{"gaussian", {.heavy_tails = true, .serial = true}},
        Case{"gaussian", {.effects = kFactors, .rank = 2, .serial = true}},
        Case{"gaussian", {.scale_per_unit = true, .heavy_tails = true}},
        Case{"gaussian", {.effects = kFactors, .rank = 2, .heavy_tails = true}},
        Case{"gaussian", {.effects = kFactors, .rank = 1, .scale_per_unit = true}},
        Case{"gaussian",
             {.effects = kFactors, .rank = 2, .scale_per_unit = true, .heavy_tails = true, .serial = true}},
        Case{"gaussian", {.heavy_tails = true, .skew = true, .serial = true}},
        Case{"gaussian", {.effects = kFactors, .rank = 1, .skew = true}},
        Case{"gaussian", {.effects = kFactors, .rank = 1, .effect_tails = true, .effect_skew = true}},
        Case{"gaussian", {.effects = kFactors, .rank = 2, .effect_skew = true}},
        Case{"gaussian", {.effects = kFactors, .rank = 1, .flat = 1}},
        Case{"gaussian", {.effects = kFactors, .rank = 2, .serial = true, .flat = 1}},
        Case{"gaussian", {.effects = kFactors, .rank = 2, .scale_per_unit = true, .flat = 2}},
        Case{"poisson", {.effects = kFactors, .rank = 2, .flat = 2}},
        Case{"multinomial", {.effects = kFactors, .rank = 2, .flat = 1}},
        Case{"poisson", {.extra_zeros = true, .serial = true}},
        Case{"poisson", {.effects = kFactors, .rank = 1, .overdispersion = true, .extra_zeros = true}},
        Case{"gaussian", {.heavy_tails = true, .variance_trend = true, .serial = true}},
        Case{"gaussian", {.effects = kFactors, .rank = 2, .variance_trend = true}},
        Case{"gaussian", {.serial = true, .curve = true}},
        Case{"binomial", {.effects = kFactors, .rank = 1, .curve = true}}, Case{"binomial", {.serial = true}},
        Case{"binomial", {.overdispersion = true, .serial = true}, 9},
        Case{"binomial", {.effects = kFactors, .rank = 1, .serial = true}},
        Case{"binomial", {.effects = kFactors, .rank = 2}},
        Case{"binomial", {.effects = kFactors, .rank = 1, .overdispersion = true}, 9},
        Case{"poisson", {.serial = true}}, Case{"poisson", {.overdispersion = true, .serial = true}},
        Case{"poisson", {.effects = kFactors, .rank = 2}},
        Case{"poisson", {.effects = kFactors, .rank = 1, .overdispersion = true, .serial = true}},
        Case{"poisson", {.effects = Effects::root_level, .overdispersion = true, .serial = true}},
        Case{"multinomial", {}}, Case{"multinomial", {.overdispersion = true}},
        Case{"multinomial", {.effects = kFactors, .rank = 2}},
        Case{"multinomial", {.effects = kFactors, .rank = 2, .overdispersion = true}}));

TEST(RisingFactorials, EqualSumsOfLogarithmsAtAnySize) {
  RisingFactorials rising;
  rising.resize(1);
  for (const double a : {1e-9, 0.3, 7.0, 1e4, 1e14}) {
    double value = 0;
    double slope = 0;
    for (int y = 0; y < 50; value += std::log(a + y), slope += 1 / (a + y), ++y) {
      rising.set(0, a, y);
      rising.evaluate();
      EXPECT_NEAR(rising.value(0), value, 1e-6) << a << ' ' << y;
      EXPECT_NEAR(rising.slope(0), slope, 1e-6 * slope) << a << ' ' << y;
    }
  }
}

}  // namespace
}  // namespace pairfuse::mixture
