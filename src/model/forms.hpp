#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/vectors.hpp"
#include "model/dense.hpp"
#include "model/quadratic.hpp"

/// What can be done with a stored Hessian `h`, for each form of Curvature: its mean eigenvalue, its product
/// with a vector, and a solve with H + shift·I, which `factor` prepares.
namespace pairfuse {

template <class Size>
class IsotropicForm {
 public:
  explicit IsotropicForm(Size size) : p(size) {}

  double mean(const double* h) const { return *h; }
  void multiply(const double* h, const double* in, double* out) const {
    for (std::size_t k = 0; k < p; ++k) out[k] = *h * in[k];
  }
  void factor(const double* h, double shift) { inverse_ = *h + shift > 0 ? 1 / (*h + shift) : 0; }
  void solve(const double* in, double* out) const { multiply(&inverse_, in, out); }
  [[nodiscard]] const double* factors() const { return &inverse_; }

  Size p;

 private:
  double inverse_ = 0;
};

class RankOneForm {
 public:
  explicit RankOneForm(std::size_t size) : p(size), factors_(2 * size) {}

  double mean(const double* h) const {
    double trace = -dot(h + p, h + p, p) * per_count(h);
    for (std::size_t k = 0; k < p; ++k) trace += h[k];
    return std::max(trace, 0.0) / static_cast<double>(p);
  }
  void multiply(const double* h, const double* in, double* out) const {
    const double along = dot(h + p, in, p) * per_count(h);
    for (std::size_t k = 0; k < p; ++k) out[k] = h[k] * in[k] - h[p + k] * along;
  }
  /// By Sherman and Morrison, the inverse is diag(first p factors) + w w', with w the other p.
  void factor(const double* h, double shift);
  void solve(const double* in, double* out) const {
    const double along = dot(factors_.data() + p, in, p);
    for (std::size_t k = 0; k < p; ++k) out[k] = factors_[k] * in[k] + factors_[p + k] * along;
  }
  [[nodiscard]] const double* factors() const { return factors_.data(); }

  std::size_t p;

 private:
  double per_count(const double* h) const { return h[2 * p] > 0 ? 1 / h[2 * p] : 0; }

  std::vector<double> factors_;
};

template <class Size>
class DenseForm {
 public:
  explicit DenseForm(Size size) : p(size), inverse_(scratch_row(squared(size))) {}

  double mean(const double* h) const {
    double trace = 0;
    for (std::size_t k = 0; k < p; ++k) trace += h[k * p + k];
    return trace / static_cast<double>(p);
  }
  void multiply(const double* h, const double* in, double* out) const {
    pairfuse::multiply(h, p, p, in, out);
  }
  void factor(const double* h, double shift) { invert(h, p, shift, inverse_.data()); }
  void solve(const double* in, double* out) const { multiply(inverse_.data(), in, out); }
  [[nodiscard]] const double* factors() const { return inverse_.data(); }

  Size p;

 private:
  decltype(scratch_row(squared(Size()))) inverse_;
};

/// Calls `body(form)` with the form of this shape.
template <class Body>
void with_form(const Shape& shape, Body&& body) {
  if (shape.curvature == Curvature::isotropic) {
    with_size(shape.p, [&](auto p) { body(IsotropicForm(p)); });
  } else if (shape.curvature == Curvature::rank_one) {
    body(RankOneForm(shape.p));
  } else {
    with_size(shape.p, [&](auto p) { body(DenseForm(p)); });
  }
}

/// out = the gradient of a node's quadratic in β.
template <class Form>
[[gnu::always_inline]] inline void node_gradient(const Form& form, const Quadratic& quadratic,
                                                 std::size_t node, const double* beta,
                                                 const std::vector<double>& shared, double* out) {
  form.multiply(quadratic.curvature(node), beta, out);
  add_scaled(out, -1, quadratic.linear(node), form.p);
  for (std::size_t j = 0; j < shared.size(); ++j)
    add_scaled(out, shared[j], quadratic.coupling(node) + j * form.p, form.p);
}

/// With the node's Hessian factored in `form`: sets `follow` to the q rows of H⁻¹C', which say how β follows
/// γ, and takes C H⁻¹ C' from the q × q matrix `schur`.
template <class Form>
void eliminate_node(const Form& form, const Quadratic& quadratic, std::size_t node, double* follow,
                    double* schur) {
  const std::size_t q = quadratic.shape.q;
  const double* coupling = quadratic.coupling(node);
  for (std::size_t j = 0; j < q; ++j) {
    form.solve(coupling + j * form.p, follow + j * form.p);
    for (std::size_t l = 0; l < q; ++l)
      schur[j * q + l] -= dot(coupling + l * form.p, follow + j * form.p, form.p);
  }
}

/// Curvature to add so that a Newton step against this residual is no longer than `reach`. Where the loss is
/// nearly flat, the error that a residual stands for then grows as the residual does, and not without bound.
inline double trust_shift(const double* residual, std::size_t size, double reach) {
  return std::sqrt(dot(residual, residual, size)) / reach;
}

/// The mean eigenvalue of each node's Hessian.
std::vector<double> mean_curvatures(const Quadratic& quadratic);

/// Adds `amount` to the diagonal of a stored Hessian from coefficient `first` on, which is 0 if isotropic.
void add_to_diagonal(const Shape& shape, double* h, double amount, std::size_t first = 0);

}  // namespace pairfuse
