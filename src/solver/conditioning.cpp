#include "solver/conditioning.hpp"

#include "model/forms.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// An offset of fewer spreads than this costs too few digits to be worth a copy of the quadratic.
constexpr double kHarmlessOffset = 8;

}  // namespace

Conditioning::Conditioning(const Fusion& fusion) : shape_(fusion.model.shape()) {
  const auto [p, q, kind] = shape_;
  const double offset = std::sqrt(dot(fusion.centre.beta[0], fusion.centre.beta[0], p));
  if (q == 0 && offset <= kHarmlessOffset * fusion.radius) return;
  origin_.assign(fusion.centre.beta[0], fusion.centre.beta[0] + p);
  shared_origin_ = fusion.centre.shared;
  if (q == 0) return;

  const Quadratic pooled = pooled_quadratic(fusion.comm(), fusion.expansion);
  std::vector<double> schur = pooled.shared_curvature;
  for (std::size_t j = 0; j < q; ++j) schur[j * q + j] = damped(schur[j * q + j], kDamping, 0);
  regression_.resize(q * p);
  with_form(shape_, [&](auto form) {
    form.factor(pooled.curvature(0), 0);
    eliminate_node(form, pooled, 0, regression_.data(), schur.data());
  });
  // With this scale, γ̃ has the mean curvature of a β_i per unit, and so about the size of one.
  const double total = fusion.mean_curvature * static_cast<double>(fusion.graph.nodes().total());
  for (double& entry : schur) entry /= total;
  whitener_ = inverse_cholesky(schur, q);
}

void Conditioning::transform(const Quadratic& given, Quadratic& conditioned) const {
  const std::size_t q = shape_.q;
  conditioned = given;
  std::vector<double> slope = conditioned.shared_linear;
  std::vector<double> curvature = conditioned.shared_curvature;
  for (std::size_t j = 0; j < q; ++j) slope[j] -= dot(&curvature[j * q], shared_origin_.data(), q);
  std::vector<double> rest(q * shape_.p);
  with_form(shape_, [&](const auto& form) {
    const auto p = form.p;
    auto gradient = scratch_row(p);
    for (std::size_t node = 0; node < given.nodes(); ++node) {
      node_gradient(form, given, node, origin_.data(), shared_origin_, gradient.data());
      for (std::size_t k = 0; k < p; ++k) conditioned.linear(node)[k] = -gradient[k];
      // The coupling becomes W(C − A'H), and G loses A'C' + (C − A'H)A before it is whitened.
      const double* coupling = given.coupling(node);
      for (std::size_t j = 0; j < q; ++j) {
        double* row = &rest[j * p];
        form.multiply(given.curvature(node), &regression_[j * p], row);
        for (std::size_t k = 0; k < p; ++k) row[k] = coupling[j * p + k] - row[k];
        slope[j] += dot(&regression_[j * p], gradient.data(), p) - dot(coupling + j * p, origin_.data(), p);
        double* whitened = conditioned.coupling(node) + j * p;
        std::fill_n(whitened, p, 0);
        for (std::size_t l = 0; l <= j; ++l) add_scaled(whitened, whitener_[j * q + l], &rest[l * p], p);
        for (std::size_t l = 0; l < q; ++l)
          curvature[j * q + l] -=
              dot(&regression_[j * p], coupling + l * p, p) + dot(row, &regression_[l * p], p);
      }
    }
  });
  multiply(whitener_.data(), q, q, slope.data(), conditioned.shared_linear.data());
  std::vector<double> half(q);
  for (std::size_t j = 0; j < q; ++j) {
    multiply(curvature.data(), q, q, &whitener_[j * q], half.data());
    multiply(whitener_.data(), q, q, half.data(), &conditioned.shared_curvature[j * q]);
  }
}

std::vector<double> Conditioning::compensation(std::span<const double> shared_move) const {
  std::vector<double> move(shape_.p);
  for (std::size_t j = 0; j < shape_.q; ++j)
    add_scaled(move.data(), -shared_move[j], &regression_[j * shape_.p], shape_.p);
  return move;
}

void Conditioning::add_to_rows(double sign, Point& point) const {
  std::vector<double> shift = compensation(point.shared);
  add_scaled(shift.data(), 1, origin_.data(), shape_.p);
  for (std::size_t node = 0; node < point.beta.rows(); ++node)
    add_scaled(point.beta[node], sign, shift.data(), shape_.p);
}

void Conditioning::to_conditioned(Point& point) const {
  if (is_identity()) return;
  const std::size_t q = shape_.q;
  std::vector<double>& shared = point.shared;
  add_scaled(shared.data(), -1, shared_origin_.data(), q);
  add_to_rows(-1, point);
  for (std::size_t j = q; j-- > 0;) {
    shared[j] /= whitener_[j * q + j];
    add_scaled(shared.data(), -shared[j], &whitener_[j * q], j);
  }
}

void Conditioning::to_original(Point& point) const {
  if (is_identity()) return;
  const std::size_t q = shape_.q;
  std::vector<double> move(q);
  for (std::size_t j = 0; j < q; ++j) add_scaled(move.data(), point.shared[j], &whitener_[j * q], j + 1);
  point.shared = std::move(move);
  add_to_rows(1, point);
  add_scaled(point.shared.data(), 1, shared_origin_.data(), q);
}

}  // namespace pairfuse
