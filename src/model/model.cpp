#include "model/model.hpp"

#include <algorithm>
#include <cmath>

#include "model/forms.hpp"

namespace pairfuse {

double Model::loss(const Point& at) const {
  double sum = 0;
  for (std::size_t unit = 0; unit < units_; ++unit) sum += unit_loss(unit, at.beta[unit], at.shared.data());
  return sum;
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
  expand_loss(at, expansion);
  for (std::size_t unit = 0; unit < units_ && has_ridge(); ++unit) add_ridge(unit, expansion);
}

void Model::add_ridge(std::size_t unit, Quadratic& expansion) const {
  add_to_diagonal(shape_, expansion.curvature(unit), ridge_.weight, ridge_.first);
}

std::optional<double> Model::dual_gap(const Point& at, const Point& step) const {
  const std::optional<double> gap = loss_dual_gap(at, step);
  if (!gap) return std::nullopt;
  return *gap + ridge_term(step);
}

std::optional<double> count_divergence(double b, double change) {
  // A dual count of exactly zero comes out of the Newton solve only to within rounding.
  constexpr double kRounding = 1e-9;
  if (b + change <= 0) {
    if (b + change >= -kRounding * b - 1e-14) return b;
    return std::nullopt;
  }
  if (b <= 0) return std::nullopt;
  const double ratio = change / b;
  if (std::abs(ratio) < 1e-4) return b * ratio * ratio * (0.5 - ratio / 6 + ratio * ratio / 12);
  return (b + change) * std::log1p(ratio) - change;
}

double x_log_share(double x, double total) { return x > 0 ? x * std::log(x / total) : 0; }

}  // namespace pairfuse
