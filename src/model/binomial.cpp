#include <algorithm>
#include <cmath>

#include "model/block_family.hpp"
#include "model/exponential.hpp"
#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// log(1 + e^η) − y η, computed from e^−|η| so that neither tail loses its digits.
class Binomial : public Family {
 public:
  Binomial()
      : Family({.has_dual = true,
                .flat_tails = FlatTails::both,
                .widest_safe_ratio = 8,
                .law = RowLaw::binomial}) {}

  void losses(const FamilyRows& rows, double* loss) const override {
    tail_odds(rows, loss);
    log_one_plus(loss, rows.count);
    for (std::size_t row = 0; row < rows.count; ++row) {
      loss[row] += (std::max(rows.eta[row], 0.0) - rows.y[row] * rows.eta[row]) - rows.saturated[row];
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

  double constants(const FamilyRows& rows, double* saturated) const override {
    double sum = 0;
    for (std::size_t row = 0; row < rows.count; ++row) {
      const double share = rows.y[row];
      if (share != 0 && share != 1) saturated[row] = -x_log_share(share, 1) - x_log_share(1 - share, 1);
      const double events = rows.data.y[rows.first + row][0];
      const double trials = value_or(rows.data.trials, rows.first + row, 1);
      sum += value_or(rows.data.weights, rows.first + row, 1) *
             (log_factorial(events) + log_factorial(trials - events) - log_factorial(trials));
    }
    return sum;
  }

  [[nodiscard]] std::optional<double> dual_gap(const FamilyRows& rows, const double* variance,
                                               const double* move) const override {
    return sum_divergences(
        rows, [&](std::size_t row) { return divergence(rows.eta[row], variance[row], move[row]); });
  }

 private:
  /// From the mean at η to that mean plus variance · move.
  static std::optional<double> divergence(double eta, double variance, double move) {
    const double rarer = 2 * variance / (1 + std::sqrt(std::max(1 - 4 * variance, 0.0)));
    const double change = eta < 0 ? variance * move : -variance * move;
    const std::optional<double> first = count_divergence(rarer, change);
    const std::optional<double> second = count_divergence(1 - rarer, -change);
    if (!first || !second) return std::nullopt;
    return *first + *second;
  }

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
  return regression_type(
      {.name = "binomial", .outcome = Outcome::response, .objection = objection, .has_trials = true},
      std::make_shared<Binomial>(), [](double eta) { return 1 / (1 + std::exp(-eta)); },
      conditional_binomial());
}

}  // namespace pairfuse
