#pragma once

#include <optional>
#include <span>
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

/// A regression's loss: a convex function of one unit's block of η, which is written as Σ weight · loss over
/// the unit's rows. A row's term may depend on the other rows' η if the traits say `couples_rows`. A new loss
/// needs `losses`, `moments` and its traits; all else has a default.
class Family {
 public:
  virtual ~Family() = default;

  /// Each row's term, less its `saturated`, so that it is small and sums keep their digits.
  virtual void losses(const FamilyRows& rows, double* loss) const = 0;
  /// Per unit of a row's weight: minus the derivative of the unit's loss in the row's η, and the row's entry
  /// of V, where the Hessian in η is diag(weight · V) − B. For a canonical link: y − b'(η) and b''(η).
  virtual void moments(const FamilyRows& rows, double* residual, double* variance) const = 0;
  /// For one unit with coupled rows, sets `products` to B times each of the `directions`, which are runs of
  /// `rows.count` numbers. `variance` is that of `moments`.
  virtual void multiply_coupling(const FamilyRows& /*rows*/, const double* /*variance*/,
                                 std::span<const double> /*directions*/, double* /*products*/) const {}
  /// Sets each row's term at the infimum of the loss, and returns what −log L adds to the rows' loss.
  /// `saturated` comes as zeros, and there is no η.
  virtual double constants(const FamilyRows& /*rows*/, double* /*saturated*/) const { return 0; }
  /// With `has_dual`: the Fenchel gap between η and the dual point that this move of η makes stationary.
  /// Unset if that point is outside the domain.
  [[nodiscard]] virtual std::optional<double> dual_gap(const FamilyRows& /*rows*/, const double* /*variance*/,
                                                       const double* /*move*/) const {
    return std::nullopt;
  }

  [[nodiscard]] const LossTraits& traits() const { return traits_; }
  /// The values at which its own parameters, such as a dispersion or a scale, start.
  [[nodiscard]] const std::vector<double>& first_parameters() const { return first_parameters_; }

 protected:
  explicit Family(const LossTraits& traits, std::vector<double> first_parameters = {})
      : traits_(traits), first_parameters_(std::move(first_parameters)) {}

 private:
  LossTraits traits_;
  std::vector<double> first_parameters_;
};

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
