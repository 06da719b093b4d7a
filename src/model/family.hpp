#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/traits.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {

/// The rows of one or more whole units, in a run. Every array begins at the first of those rows.
struct FamilyRows {
  /// Where a unit's rows begin in the arrays; `start(end_unit)` is `count`.
  [[nodiscard]] std::size_t start(std::size_t unit) const { return data.first(unit) - first; }

  const Rows& data;  ///< For other columns: row k of the arrays is its row `first` + k.
  std::size_t first_unit;
  std::size_t end_unit;
  std::size_t first;
  std::size_t count;
  const double* eta;
  const double* y;          ///< Per trial.
  const double* weights;    ///< The row's weight times its trials.
  const double* saturated;  ///< As `Family::constants` set it.
  const double* parameters;
  /// `moments` must give the true curvature, even if the solver steps by another.
  bool wants_exact_curvature;
};

/// What to find for one unit, as `Family::losses` and `moments` define it. Any part may be left out, but
/// `variance` and `products` need `residual`.
struct UnitValues {
  double* loss = nullptr;
  double* residual = nullptr;
  double* variance = nullptr;
  /// For coupled rows: runs of a number per row, each of which is multiplied by the Hessian in η.
  std::span<const double> directions = {};
  double* products = nullptr;
};

/// This rank's rows at a fit, from which a loss estimates its own parameters.
struct FittedResponses {
  std::vector<double> y, eta, weights;
  double mean_weight = 1;  ///< Of a whole row. A unit that is in several clusters has its rows in parts.
  /// The fit's coefficients per row, for an estimate that allows for them. With 0, η is taken as known.
  double leverage = 0;
  /// Replaces each number by its sum over all ranks, which must all call it alike.
  std::function<void(std::span<double>)> sum;
};

/// A regression's loss: a convex function of one unit's block of η, which is written as Σ weight · loss over
/// the unit's rows. A new loss needs `losses`, `moments` and its traits; all else has a default. One whose
/// rows are coupled is a `BlockFamily`.
class Family {
 public:
  /// Such as a dispersion or a scale. It is positive.
  struct Parameter {
    std::string name;
    double start;
  };

  virtual ~Family() = default;

  /// Each row's term, less its `saturated`, so that it is small and sums keep their digits.
  virtual void losses(const FamilyRows& rows, double* loss) const = 0;
  /// Per unit of a row's weight: minus the derivative of the unit's loss in the row's η, and the second
  /// derivative. For a canonical link: y − b'(η) and b''(η). Coupled rows may have a greater `variance`, as
  /// long as it vanishes with the row's curvature.
  virtual void moments(const FamilyRows& rows, double* residual, double* variance) const = 0;
  /// Both at once, for one unit. Rows that are not coupled need all three arrays.
  virtual void evaluate(const FamilyRows& unit, const UnitValues& out) const {
    losses(unit, out.loss);
    moments(unit, out.residual, out.variance);
  }
  /// Sets each row's term at the infimum of the loss, and returns what −log L adds to the rows' loss.
  /// `saturated` comes as zeros, and there is no η.
  virtual double constants(const FamilyRows& /*rows*/, double* /*saturated*/) const { return 0; }
  /// With `has_dual`: a bound on the Fenchel gap between η and the dual point that this move of η makes
  /// stationary. Unset if that point may be outside the domain.
  [[nodiscard]] virtual std::optional<double> dual_gap(const FamilyRows& /*rows*/, const double* /*variance*/,
                                                       const double* /*move*/) const {
    return std::nullopt;
  }

  /// A loss that keeps tables or scratch arrays gives each user a copy, made for the rows. Null otherwise.
  [[nodiscard]] virtual std::unique_ptr<Family> for_rows(const Rows& /*rows*/) const { return nullptr; }
  /// With `has_unit_intercepts`: the intercept that suits η best. It may be
  /// infinite, and is NaN for a unit without weight.
  [[nodiscard]] virtual double intercept(const FamilyRows& /*unit*/) const { return 0; }
  /// Replaces the values of `parameters()` by their estimates.
  virtual void estimate_parameters(const FittedResponses& /*rows*/, std::span<double> /*values*/) const {}

  [[nodiscard]] const LossTraits& traits() const { return traits_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

 protected:
  explicit Family(const LossTraits& traits, std::vector<Parameter> parameters = {})
      : traits_(traits), parameters_(std::move(parameters)) {}

 private:
  LossTraits traits_;
  std::vector<Parameter> parameters_;
};

inline bool has_weight(const Rows& rows, std::size_t row) {
  return (rows.weights.empty() || rows.weights[row] > 0) && (rows.trials.empty() || rows.trials[row] > 0);
}

/// Σ weight · `divergence(row)` over the rows that have weight. Unset if one of them is.
template <class Divergence>
std::optional<double> sum_divergences(const FamilyRows& rows, Divergence divergence) {
  double sum = 0;
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (rows.weights[row] == 0) continue;
    const std::optional<double> term = divergence(row);
    if (!term) return std::nullopt;
    sum += rows.weights[row] * *term;
  }
  return sum;
}

}  // namespace pairfuse
