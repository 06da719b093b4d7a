#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/vectors.hpp"

namespace pairfuse {

/// A term c‖d‖ of the penalty in an interior-point method: a primal point u = (t, c d) and a dual one z = (1,
/// −y/c) inside the second-order cone. With Nesterov and Todd's scaling W² = η²(2ww' − J), Newton's equation
/// for u ∘ z = μ is Δu + W²Δz = μz⁻¹ − u. This refers to the caller's numbers.
template <class Size>
struct Cone {
  /// u'z, the term's share of the duality gap.
  [[nodiscard]] double gap() const { return *t - dot(jump, load, size); }

  /// Sets K and o, for which Δy = KΔd + o. The rows of K are `stride` apart.
  void linearise(double mu, std::size_t stride, double* stiffness, double* offset) const {
    const double primal_norm = std::sqrt(determinant(*t, jump));
    const double dual_determinant = determinant(1, load);
    const double dual_norm = std::sqrt(dual_determinant);
    const double twice_gamma = std::sqrt(2 + 2 * gap() / (primal_norm * dual_norm));
    const double per_jump = 1 / (primal_norm * twice_gamma);
    const double per_load = 1 / (dual_norm * twice_gamma);
    const auto w = [&](std::size_t k) { return per_jump * jump[k] + per_load * load[k]; };
    const double w_head = per_jump * *t + per_load;
    // K is c² times the inverse of η²(I + 2ww'), without w's first entry.
    const double shrink = 2 / (2 * w_head * w_head - 1);
    const double per_eta_squared = dual_norm / primal_norm;
    for (std::size_t k = 0; k < size; ++k) {
      offset[k] = 0;
      for (std::size_t l = 0; l < size; ++l) {
        const double entry = capacity * per_eta_squared * ((k == l ? 1 : 0) - shrink * w(k) * w(l));
        stiffness[k * stride + l] = capacity * entry;
        offset[k] -= entry * (mu * load[l] / dual_determinant - jump[l]);
      }
    }
  }

  /// Δt, from the rest of the step and z'Δu + u'Δz = μ − u'z.
  [[nodiscard]] double t_step(double mu, const Cone& step) const {
    return mu - gap() + dot(load, step.jump, size) + dot(jump, step.load, size);
  }

  /// The multiple of `step` at which u or z leaves the cone.
  [[nodiscard]] double longest(const Cone& step) const {
    return std::min(to_boundary(*t, jump, *step.t, step.jump), to_boundary(1, load, 0, step.load));
  }

  Size size;
  double capacity;
  double* t;
  double* jump;  ///< c d
  double* load;  ///< y / c

 private:
  [[nodiscard]] double determinant(double head, const double* tail) const {
    return head * head - dot(tail, tail, size);
  }

  /// The first root of det(x + αΔx) = a α² + 2 b α + c.
  [[nodiscard]] double to_boundary(double head, const double* tail, double head_step,
                                   const double* tail_step) const {
    const double a = determinant(head_step, tail_step);
    const double b = head * head_step - dot(tail, tail_step, size);
    const double c = determinant(head, tail);
    const double divisor = std::sqrt(std::max(b * b - a * c, 0.0)) - b;
    return divisor > 0 ? c / divisor : std::numeric_limits<double>::infinity();
  }
};

}  // namespace pairfuse
