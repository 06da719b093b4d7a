#include <algorithm>
#include <cmath>

#include "model/exponential.hpp"
#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// log(1 + e^η) − y η, computed from e^−|η| so that neither tail loses its digits.
class Binomial : public Family {
 public:
  void losses(const FamilyRows& rows, const double* saturated, double* loss) const override {
    tail_odds(rows, loss);
    log_one_plus(loss, rows.count);
    for (std::size_t row = 0; row < rows.count; ++row) {
      loss[row] += (std::max(rows.eta[row], 0.0) - rows.y[row] * rows.eta[row]) - saturated[row];
    }
  }

  void moments(const FamilyRows& rows, double* residual, double* variance) const override {
    tail_odds(rows, variance);
    for (std::size_t row = 0; row < rows.count; ++row) {
      const double likelier = 1 / (1 + variance[row]);
      const double rarer = variance[row] * likelier;
      const double side = std::copysign(1.0, rows.eta[row]);
      residual[row] = (rows.y[row] - (1 + side) / 2) + side * rarer;
      variance[row] = likelier * rarer;
    }
  }

  [[nodiscard]] double saturated(double y) const override {
    return y == 0 || y == 1 ? 0 : -x_log_share(y, 1) - x_log_share(1 - y, 1);
  }
  [[nodiscard]] double likelihood_constant(double y, double trials) const override {
    return log_factorial(y) + log_factorial(trials - y) - log_factorial(trials);
  }
  [[nodiscard]] double widest_safe_ratio() const override { return 8; }
  [[nodiscard]] bool raises_variance(double eta, double move) const override { return eta * move <= 0; }
  [[nodiscard]] double depth(double eta) const override { return std::abs(eta); }

  [[nodiscard]] std::optional<double> divergence(double eta, double variance, double move) const override {
    const double rarer = 2 * variance / (1 + std::sqrt(std::max(1 - 4 * variance, 0.0)));
    const double change = eta < 0 ? variance * move : -variance * move;
    const std::optional<double> first = count_divergence(rarer, change);
    const std::optional<double> second = count_divergence(1 - rarer, -change);
    if (!first || !second) return std::nullopt;
    return *first + *second;
  }

 private:
  static void tail_odds(const FamilyRows& rows, double* odds) {
    for (std::size_t row = 0; row < rows.count; ++row) odds[row] = -std::abs(rows.eta[row]);
    exponentiate(odds, rows.count);
  }
};

std::string_view objection(double y, double trials) {
  if (y > trials) return "a binomial response cannot exceed its trials (1 without --trials)";
  return count_objection(y, trials);
}

}  // namespace

ModelType binomial_model() {
  return {{"binomial", Outcome::response, objection}, make_regression<Binomial>, [](double eta) {
            return 1 / (1 + std::exp(-eta));
          }};
}

}  // namespace pairfuse
