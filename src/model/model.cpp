#include "model/model.hpp"

#include <algorithm>
#include <cmath>

#include "model/forms.hpp"
#include "model/regression.hpp"

namespace pairfuse {

Regression* Model::correlated() {
  const bool is_correlated =
      regression_ != nullptr && regression_->correlation().kind != WorkingCorrelation::Kind::independence;
  return is_correlated ? regression_ : nullptr;
}

Regression* Model::with_parameters() {
  return regression_ != nullptr && !regression_->parameters().empty() ? regression_ : nullptr;
}

std::unique_ptr<Model> Model::with_exact_curvature() const {
  return traits_.overstates_curvature ? regression_->exact_copy() : nullptr;
}

Matrix Model::loss_table(const std::vector<Local>& units, const Matrix& centres,
                         const std::vector<double>& shared) const {
  Matrix table(units.size(), centres.rows());
  for (std::size_t k = 0; k < units.size(); ++k) {
    for (std::size_t centre = 0; centre < centres.rows(); ++centre)
      table[k][centre] = unit_loss(units[k], centres[centre], shared.data());
  }
  return table;
}

double Model::ridge_term(const double* beta) const {
  if (!has_ridge()) return 0;
  return ridge_.weight * dot(beta + ridge_.first, beta + ridge_.first, shape_.p - ridge_.first) / 2;
}

double Model::ridge_term(const Point& at) const {
  double sum = 0;
  for (std::size_t unit = 0; unit < units_ && has_ridge(); ++unit) sum += ridge_term(at.beta[unit]);
  return sum;
}

double Model::objective(const Point& at) const { return loss(at) + ridge_term(at); }

void Model::expand(const Point& at, Quadratic& expansion) const {
  if (expansion.records.columns() == 0) {
    expansion = Quadratic(units_, shape_);
  } else {
    std::ranges::fill(expansion.records.values(), 0);
    std::ranges::fill(expansion.shared_linear, 0);
    std::ranges::fill(expansion.shared_curvature, 0);
  }
  add_expansions(all_units(at), 0, expansion);
  for (std::size_t unit = 0; unit < units_ && has_ridge(); ++unit) add_ridge(unit, expansion);
}

void Model::expand_again(std::span<const Local> moved, const Point& from, const Point& to,
                         Quadratic& expansion) const {
  // With shared terms, a moved unit is expanded twice.
  if (shape_.q > 0 && 2 * moved.size() > units_) return expand(to, expansion);
  // The units' old share of the sums for γ is not stored, so it is found again.
  Quadratic old(1, shape_);
  for (const Local unit : moved) {
    if (shape_.q > 0) {
      std::ranges::fill(old.shared_linear, 0);
      std::ranges::fill(old.shared_curvature, 0);
      add_unit(unit, from.beta[unit], from.shared.data(), 0, old);
      add_scaled(expansion.shared_linear.data(), -1, old.shared_linear.data(), shape_.q);
      add_scaled(expansion.shared_curvature.data(), -1, old.shared_curvature.data(), shape_.q * shape_.q);
    }
    std::fill_n(expansion.records[unit], expansion.records.columns(), 0);
    add_unit(unit, to.beta[unit], to.shared.data(), unit, expansion);
    add_ridge(unit, expansion);
  }
}

void Model::add_ridge(std::size_t unit, Quadratic& expansion) const {
  add_to_diagonal(shape_, expansion.curvature(unit), ridge_.weight, ridge_.first);
}

std::optional<double> Model::dual_gap(const Point& at, const Point& step) const {
  const std::optional<double> gap = loss_dual_gap(at, step);
  if (!gap) return std::nullopt;
  return *gap + ridge_term(step);
}

double safe_share(double reach) {
  // The losses are generalised self-concordant, for which this length always gives descent.
  constexpr double kFullStep = 1.25;
  return reach <= kFullStep ? 1 : std::log1p(2 * reach) / reach;
}

std::optional<double> count_divergence(double b, double change) {
  // A dual count of exactly zero comes out of the Newton solve only to within rounding.
  constexpr double kRounding = 1e-9;
  constexpr double kNegligibleCount = 1e-14;
  // Below this, the two terms cancel, and the series is exact to rounding.
  constexpr double kSeriesRatio = 1e-4;
  if (b + change <= 0) {
    if (b + change >= -kRounding * b - kNegligibleCount) return b;
    return std::nullopt;
  }
  if (b <= 0) return std::nullopt;
  const double ratio = change / b;
  if (std::abs(ratio) < kSeriesRatio) return b * ratio * ratio * (0.5 - ratio / 6 + ratio * ratio / 12);
  return (b + change) * std::log1p(ratio) - change;
}

double x_log_share(double x, double total) { return x > 0 ? x * std::log(x / total) : 0; }

}  // namespace pairfuse
