#include "select/inference/member_equations.hpp"

#include <algorithm>
#include <cmath>

#include "model/forms.hpp"
#include "select/inference/products.hpp"

namespace pairfuse {

MemberEquations::MemberEquations(const Model& model) : model_(model), unit_(1, model.shape()) {}

void MemberEquations::expand(std::size_t node, double weight, const double* beta, const double* shared) {
  weight_ = weight;
  std::ranges::fill(unit_.records.values(), 0);
  std::ranges::fill(unit_.shared_linear, 0);
  std::ranges::fill(unit_.shared_curvature, 0);
  model_.add_unit(node, beta, shared, 0, unit_);
  if (model_.has_ridge())
    add_to_diagonal(unit_.shape, unit_.curvature(0), model_.ridge().weight, model_.ridge().first);
}

void MemberEquations::add_to(Quadratic& sums, std::size_t node) const {
  const std::size_t q = unit_.shape.q;
  add_scaled(sums.records[node], weight_, unit_.records[0], unit_.records.columns());
  add_scaled(sums.shared_linear.data(), weight_, unit_.shared_linear.data(), q);
  add_scaled(sums.shared_curvature.data(), weight_, unit_.shared_curvature.data(), q * q);
}

void MemberEquations::multiply_unit(const double* beta, const double* shared, double* out) const {
  const std::size_t p = unit_.shape.p;
  const std::size_t q = unit_.shape.q;
  with_form(unit_.shape, [&](const auto& form) { form.multiply(unit_.curvature(0), beta, out); });
  if (q == 0) return;
  add_product({out, p}, 1, unit_.coupling(0), {shared, q});
  pairfuse::multiply(unit_.coupling(0), q, p, beta, out + p);
  add_product({out + p, q}, 1, unit_.shared_curvature.data(), {shared, q});
}

void MemberEquations::find_score(const double* beta, const double* shared, double* score) const {
  const auto [p, q, form] = unit_.shape;
  multiply_unit(beta, shared, score);
  for (std::size_t k = 0; k < p + q; ++k)
    score[k] = (k < p ? unit_.linear(0)[k] : unit_.shared_linear[k - p]) - score[k];
}

void MemberEquations::multiply(const double* beta, const double* shared, double* out) const {
  multiply_unit(beta, shared, out);
  for (std::size_t k = 0; k < unit_.shape.p + unit_.shape.q; ++k) out[k] *= weight_;
}

double MemberEquations::entry(std::size_t row, std::size_t column) const {
  const auto [p, q, form] = unit_.shape;
  if (row < p && column < p) return unit_.curvature(0)[row * p + column];
  if (row >= p && column >= p) return unit_.shared_curvature[(row - p) * q + column - p];
  return unit_.coupling(0)[(std::max(row, column) - p) * p + std::min(row, column)];
}

void MemberEquations::find_roots(std::vector<double>& roots) {
  // Cholesky's method with pivots, which stops when this share of each diagonal entry is left.
  constexpr double kLeftOver = 1e-10;
  const std::size_t size = unit_.shape.p + unit_.shape.q;
  roots.clear();
  remainders_.resize(size);
  for (std::size_t k = 0; k < size; ++k) remainders_[k] = entry(k, k) > 0 ? 1 : 0;
  for (std::size_t rank = 0; rank < size; ++rank) {
    const std::size_t pivot = std::ranges::max_element(remainders_) - remainders_.begin();
    if (remainders_[pivot] <= kLeftOver) break;
    roots.resize((rank + 1) * size);
    double* root = &roots[rank * size];
    for (std::size_t k = 0; k < size; ++k) root[k] = entry(pivot, k);
    for (std::size_t before = 0; before < rank; ++before)
      add_scaled(root, -roots[before * size + pivot], &roots[before * size], size);
    const double scale = 1 / std::sqrt(remainders_[pivot] * entry(pivot, pivot));
    for (std::size_t k = 0; k < size; ++k) {
      root[k] *= scale;
      if (remainders_[k] > 0) remainders_[k] -= root[k] * root[k] / entry(k, k);
    }
  }
  for (double& value : roots) value *= std::sqrt(weight_);
}

}  // namespace pairfuse
