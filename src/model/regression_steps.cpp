#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/vectors.hpp"
#include "model/regression.hpp"

// The part of Regression that says how long a step may be, and whether it leads to infinity.
namespace pairfuse {
namespace {

/// About minus the logarithm of the variance at η, and whether this move of η can raise the variance.
std::pair<double, bool> place_in_tail(FlatTails tails, double peak, double eta, double move) {
  if (tails == FlatTails::lower) return {-eta, move > 0 || eta > peak};
  if (tails == FlatTails::both) return {std::abs(eta), eta * move <= 0};
  return {0, true};
}

}  // namespace

double Regression::longest_move(std::size_t unit) const {
  const std::size_t first = rows_.first(unit);
  const std::size_t count = rows_.first(unit + 1) - first;
  const auto [p, q, form] = shape();
  double squares = 0;
  if (!traits().couples_rows) {
    for (std::size_t row = first; row < first + count; ++row)
      squares = std::max(squares, dot(rows_.x[row], rows_.x[row], p) + dot(rows_.z[row], rows_.z[row], q));
    return std::sqrt(squares);
  }
  if (values_of(unit) == 0) return 0;
  find_differences(unit);
  for (std::size_t a = 0; a < p + q; ++a) {
    const auto [least, most] = std::ranges::minmax(std::span(&standardised_[a * count], count));
    squares += (most - least) * (most - least);
  }
  return std::sqrt(squares);
}

double Regression::reach(std::size_t unit, const double* beta, const double* shared, const double* step,
                         const double* shared_step) const {
  if (is_quadratic() || steepness() == 0) return 0;
  // Most steps are so short that a rough bound will do.
  const double bound = steepness() * longest_move_[unit] *
                       std::sqrt(dot(step, step, shape().p) + dot(shared_step, shared_step, shape().q));
  if (bound <= 1) return bound;
  // A move that lowers the variance is safe; it counts a little, so that no step is wild.
  constexpr double kSafeMoveShare = 0.05;
  // Further out than this, a row has too little weight for its moves to matter.
  constexpr double kNegligibleDepth = 30;
  const std::size_t count = find_eta({unit, unit + 1, beta, shared}).count;
  predict({unit, unit + 1, step, shared_step}, move_);
  if (traits().couples_rows) return coupled_reach(unit);
  const double peak = traits().curvature_peak != nullptr ? traits().curvature_peak(parameters().data())
                                                         : std::numeric_limits<double>::infinity();
  double most = 0;
  for (std::size_t row = 0; row < count; ++row) {
    const double size = std::abs(move_[row]);
    if (size <= most) continue;
    const auto [depth, is_inward] = place_in_tail(traits().flat_tails, peak, eta_[row], move_[row]);
    const double beyond = depth - kNegligibleDepth;
    const double outward = beyond > 0 ? 0 : kSafeMoveShare * size;
    most = std::max(most, is_inward ? size - std::max(beyond, 0.0) : outward);
  }
  return steepness() * most;
}

double Regression::coupled_reach(std::size_t unit) const {
  // A step whose loss exceeds its tangent by less than this share of move' H move is as safe as a short one.
  constexpr double kSafeExcess = 0.7;
  // One that fails that test is tried again, as if its reach were this many times greater.
  constexpr double kBacktracking = 32;
  constexpr double kRounding = 1e-13;
  const FamilyRows rows = responses_.of_units(unit, unit + 1, eta_.data());
  const std::span<double> move(move_.data(), rows.count);
  const auto [least, most] = std::ranges::minmax(move);
  const double bound = steepness() * (most - least);
  if (bound <= 1) return bound;
  // Between rows that are far apart, a move can be long and change nothing. Only the loss itself tells.
  for (double& value : move) value -= (least + most) / 2;
  double* losses = variance_.data();
  double* curved = standardised_.data();
  family_->evaluate(rows,
                    {.loss = losses, .residual = residual_.data(), .directions = move, .products = curved});
  const double before = dot(rows.weights, losses, rows.count);
  double slope = 0;
  double rounding = 0;
  for (std::size_t row = 0; row < rows.count; ++row) {
    slope -= rows.weights[row] * residual_[row] * move[row];
    rounding += kRounding * rows.weights[row] * (std::abs(rows.saturated[row]) + 1);
  }
  const double allowed = slope + kSafeExcess * dot(move.data(), curved, rows.count);
  double taken = 0;
  for (double reach = 1; reach < bound; reach *= kBacktracking) {
    const double share = safe_share(reach);
    add_scaled(eta_.data(), share - std::exchange(taken, share), move.data(), rows.count);
    family_->evaluate(rows, {losses});
    if (dot(rows.weights, losses, rows.count) <= before + share * allowed + rounding) return reach;
  }
  return bound;
}

bool Regression::is_unbounded(std::size_t unit, const double* beta, const double* shared) const {
  if (steepness() == 0) return false;
  const std::size_t count = find_moments({unit, unit + 1, beta, shared}).count;
  for (std::size_t row = 0; row < count; ++row) {
    if (variance_[row] < kVanished && (!traits().couples_rows || counts(rows_.first(unit) + row)))
      return true;
  }
  return false;
}

}  // namespace pairfuse
