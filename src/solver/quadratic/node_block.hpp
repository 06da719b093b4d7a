#pragma once

#include <vector>

#include "model/quadratic.hpp"
#include "parallel/communicator.hpp"
#include "solver/kernels/residuals.hpp"

namespace pairfuse {

/// The node half of a sweep, with its systems factored for one quadratic and one set of steps.
template <class Real>
class NodeBlock {
 public:
  /// Collective. `step_sums` has Σ ρ_e / 2 over each node's edges, and `curvature` a positive scale of its
  /// Hessian.
  void prepare(const Communicator& comm, const Quadratic& quadratic, const Real* step_sums,
               const Real* curvature);
  /// Takes b anew; `prepare` must follow.
  void set_linear(const Quadratic& quadratic);

  /// Collective. Sets the shared coefficients for the step that follows.
  void step_shared(const Communicator& comm, Real* beta, Real* force, std::vector<double>& shared) const;
  /// For whole blocks of nodes.
  void step(std::size_t begin, std::size_t end, Real* beta, Real* lead, Real* force,
            const std::vector<double>& shared, Real relaxation) const;

  /// This rank's part. No node is taken to be further than `reach` from its optimum.
  BalanceSums balance(const Quadratic& quadratic, Real* beta, Real* force, const std::vector<double>& shared,
                      const Real* curvature, double reach) const;

 private:
  [[nodiscard]] NodeArrays<Real> arrays(Real* beta, Real* force) const;

  Shape shape_;
  std::size_t count_ = 0;
  Buffer<Real> linear_;
  Buffer<Real> hessian_;  // If isotropic.
  Buffer<Real> stiffness_;
  Buffer<Real> solver_;
  Buffer<Real> follow_;
  // γ = inverse · (right + damping ∘ the last γ − Σ follow' (r β − s))
  std::vector<double> shared_inverse_;
  std::vector<double> shared_right_;
  std::vector<double> shared_damping_;
};

}  // namespace pairfuse
