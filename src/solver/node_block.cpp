#include "solver/node_block.hpp"

#include "graph/local_graph.hpp"
#include "model/forms.hpp"
#include "solver/kernels/sweep.hpp"

namespace pairfuse {
namespace {

// A little proximal weight, as a share of the curvature, keeps singular systems tame in single precision.
constexpr double kLeastStiffness = 1e-4;
constexpr double kLeastJoinedStiffness = 1e-7;
constexpr double kSharedStiffness = 1e-6;

std::size_t solver_rows(const Shape& shape) { return shape.curvature == Curvature::rank_one ? 2 : shape.p; }

}  // namespace

template <class Real>
void NodeBlock<Real>::set_linear(const Quadratic& quadratic) {
  shape_ = quadratic.shape;
  count_ = quadratic.nodes();
  const std::size_t padded = round_up(count_, kBlock);
  const std::size_t stride = shape_.stride();
  linear_.resize(padded * stride, 0);
  stiffness_.resize(padded, 0);
  solver_.resize(
      shape_.curvature == Curvature::isotropic ? padded : count_ * (solver_rows(shape_) + shape_.q) * stride,
      0);
  hessian_.resize(padded, 0);
  with_size(shape_.p, [&](auto p) {
    for (std::size_t node = 0; node < count_; ++node) {
      copy_row(&linear_[node * stride], quadratic.linear(node), p);
      hessian_[node] = static_cast<Real>(*quadratic.curvature(node));
    }
  });
}

template <class Real>
void NodeBlock<Real>::prepare(const Communicator& comm, const Quadratic& quadratic, const Real* step_sums,
                              const Real* curvature) {
  const auto [p, q, kind] = shape_;
  if (kind == Curvature::isotropic) {
    for (std::size_t node = 0; node < count_; ++node) {
      stiffness_[node] = 2 * step_sums[node] + static_cast<Real>(kLeastStiffness) * curvature[node];
      solver_[node] = 1 / (hessian_[node] + stiffness_[node]);
    }
    return;
  }
  const std::size_t stride = shape_.stride();
  const std::size_t rows = solver_rows(shape_);
  shared_inverse_ = quadratic.shared_curvature;
  shared_right_ = quadratic.shared_linear;
  std::vector<double> follow(q * p);
  with_form(shape_, [&](auto form) {
    for (std::size_t node = 0; node < count_; ++node) {
      stiffness_[node] =
          2 * step_sums[node] +
          static_cast<Real>(step_sums[node] > 0 ? kLeastJoinedStiffness : kLeastStiffness) * curvature[node];
      form.factor(quadratic.curvature(node), stiffness_[node]);
      Real* solver = &solver_[node * (rows + shape_.q) * stride];
      for (std::size_t row = 0; row < rows; ++row)
        copy_row(solver + row * stride, form.factors() + row * form.p, form.p);
      eliminate_node(form, quadratic, node, follow.data(), shared_inverse_.data());
      for (std::size_t j = 0; j < shape_.q; ++j) {
        copy_row(solver + (rows + j) * stride, &follow[j * form.p], form.p);
        shared_right_[j] -= dot(&follow[j * form.p], quadratic.linear(node), form.p);
      }
    }
  });
  shared_damping_.resize(q);
  for (std::size_t j = 0; j < q; ++j) {
    shared_damping_[j] = kSharedStiffness * quadratic.shared_curvature[j * q + j];
    shared_inverse_[j * q + j] += shared_damping_[j];
  }
  comm.sum(shared_inverse_);
  invert(shared_inverse_.data(), q, 0, shared_inverse_.data());
}

template <class Real>
void NodeBlock<Real>::step_shared(const Communicator& comm, const Real* beta, const Real* force,
                                  std::vector<double>& shared) const {
  const std::size_t q = shape_.q;
  std::vector<double> right = shared_right_;
  for (std::size_t j = 0; j < q; ++j) right[j] += shared_damping_[j] * shared[j];
  const std::size_t p = shape_.p;
  with_stride(shape_.stride(), [&](auto stride) {
    // A run of nodes stays in the cache for all shared coefficients.
    constexpr std::size_t kRun = 64;
    auto sums = scratch_row(stride);
    for (std::size_t first = 0; first < count_; first += kRun) {
      for (std::size_t j = 0; j < q; ++j) {
        for (std::size_t node = first; node < std::min(first + kRun, count_); ++node) {
          const Real* follow = &solver_[(node * (p + q) + p + j) * stride];
          const Real stiffness = stiffness_[node];
          for (std::size_t k = 0; k < stride; ++k)
            sums[k] += follow[k] * (stiffness * beta[node * stride + k] - force[node * stride + k]);
        }
        for (double& sum : sums) right[j] -= std::exchange(sum, 0);
      }
    }
  });
  comm.sum(right);
  multiply(shared_inverse_.data(), q, q, right.data(), shared.data());
}

template <class Real>
void NodeBlock<Real>::step(const Communicator& comm, Real* beta, Real* lead, Real* force,
                           std::vector<double>& shared, Real relaxation) const {
  if (shape_.q > 0) step_shared(comm, beta, force, shared);
  const std::vector<Real> gamma(shared.begin(), shared.end());
  node_step(NodeArrays<Real>{shape_, count_, linear_.data(), stiffness_.data(), solver_.data(), gamma.data(),
                             beta, lead, force},
            relaxation);
}

template <class Real>
BalanceSums NodeBlock<Real>::balance(const Quadratic& quadratic, Real* beta, Real* force,
                                     const std::vector<double>& shared, const Real* curvature,
                                     double reach) const {
  if (shape_.curvature == Curvature::isotropic) {
    return pairfuse::balance(
        NodeArrays<Real>{shape_, count_, linear_.data(), nullptr, nullptr, nullptr, beta, nullptr, force},
        hessian_.data(), curvature);
  }
  BalanceSums sums;
  const std::size_t stride = shape_.stride();
  with_form(shape_, [&](auto form) {
    auto at = scratch_row(form.p);
    auto residual = scratch_row(form.p);
    auto product = scratch_row(form.p);
    for (std::size_t node = 0; node < count_; ++node) {
      const Real* pull = force + node * stride;
      copy_row(at.data(), beta + node * stride, form.p);
      node_gradient(form, quadratic, node, at.data(), shared, residual.data());
      add_scaled(residual.data(), 1, pull, form.p);
      form.factor(quadratic.curvature(node), trust_shift(residual.data(), form.p, reach));
      form.solve(residual.data(), product.data());
      sums.imbalance += dot(residual.data(), product.data(), form.p) / 2;
      sums.force += dot(pull, pull, form.p) / (2 * curvature[node]);
    }
  });
  return sums;
}

template class NodeBlock<float>;
template class NodeBlock<double>;

}  // namespace pairfuse
