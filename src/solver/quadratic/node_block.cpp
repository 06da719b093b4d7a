#include "solver/quadratic/node_block.hpp"

#include <Eigen/Cholesky>

#include "graph/local_graph.hpp"
#include "model/forms.hpp"
#include "solver/kernels/sweep.hpp"

namespace pairfuse {
namespace {

// A little proximal weight, as a share of the curvature, keeps singular systems tame in single precision.
constexpr double kLeastStiffness = 1e-4;
constexpr double kLeastJoinedStiffness = 1e-7;
constexpr double kSharedStiffness = 1e-6;

/// Stores `count` rows of p as the node's rows in as many interleaved arrays.
template <class Real, class Size>
void interleave(const double* rows, std::size_t count, Size p, std::size_t at, Real* arrays) {
  for (std::size_t k = 0; k < p; k += kBlock) {
    Real* first = arrays + interleaved(at + k, count);
    for (std::size_t row = 0; row < count; ++row)
      copy_row(first + row * kBlock, rows + row * p + k, std::min<std::size_t>(p - k, kBlock));
  }
}

/// r'(H + shift·I)⁻¹r. For a large block, the factor alone costs a small part of the inverse. `step` is
/// scratch.
template <class Form>
double decrement(Form& form, const double* hessian, double shift, const double* residual, double* step) {
  if constexpr (std::is_same_v<Form, DenseForm<std::size_t>>) {
    const auto p = static_cast<Eigen::Index>(form.p);
    Eigen::MatrixXd shifted = Eigen::Map<const Eigen::MatrixXd>(hessian, p, p);
    for (double& entry : shifted.diagonal()) entry = damped(entry, kDamping, shift);
    const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(shifted);
    if (factor.info() == Eigen::Success)
      return factor.matrixL().solve(Eigen::Map<const Eigen::VectorXd>(residual, p)).squaredNorm();
  }
  form.factor(hessian, shift);
  form.solve(residual, step);
  return dot(residual, step, form.p);
}

}  // namespace

template <class Real>
void NodeBlock<Real>::set_linear(const Quadratic& quadratic) {
  shape_ = quadratic.shape;
  count_ = quadratic.nodes();
  const std::size_t padded = round_up(count_, kBlock);
  const std::size_t stride = shape_.stride();
  linear_.resize(padded * stride, 0);
  stiffness_.resize(padded, 0);
  const std::size_t rows = shape_.curvature == Curvature::rank_one ? 2 : shape_.p;
  solver_.resize(shape_.curvature == Curvature::isotropic ? padded : padded * rows * stride, 0);
  // Without shared terms, the places within a block are still computed, and must lie in an array.
  follow_.resize(std::max(padded * shape_.q * stride, kBlock), 0);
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
  shared_inverse_ = quadratic.shared_curvature;
  shared_right_ = quadratic.shared_linear;
  std::vector<double> follow(q * p);
  // Double precision needs far less, and serves where true curvatures are as small.
  constexpr double kShare = std::is_same_v<Real, float> ? 1 : 1e-6;
  with_form(shape_, [&](auto form) {
    for (std::size_t node = 0; node < count_; ++node) {
      stiffness_[node] =
          2 * step_sums[node] +
          static_cast<Real>(kShare * (step_sums[node] > 0 ? kLeastJoinedStiffness : kLeastStiffness)) *
              curvature[node];
      form.factor(quadratic.curvature(node), stiffness_[node]);
      if constexpr (std::is_same_v<decltype(form), RankOneForm>) {
        for (std::size_t row = 0; row < 2; ++row)
          copy_row(&solver_[(2 * node + row) * stride], form.factors() + row * form.p, form.p);
      } else if constexpr (std::is_same_v<decltype(form), DenseForm<decltype(form.p)>>) {
        interleave(form.factors(), form.p, form.p, node * stride, solver_.data());
      }
      eliminate_node(form, quadratic, node, follow.data(), shared_inverse_.data());
      interleave(follow.data(), shape_.q, form.p, node * stride, follow_.data());
      for (std::size_t j = 0; j < shape_.q; ++j)
        shared_right_[j] -= dot(&follow[j * form.p], quadratic.linear(node), form.p);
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
NodeArrays<Real> NodeBlock<Real>::arrays(Real* beta, Real* force) const {
  return {shape_,          0,
          count_,          linear_.data(),
          hessian_.data(), stiffness_.data(),
          solver_.data(),  follow_.data(),
          nullptr,         beta,
          nullptr,         force};
}

template <class Real>
void NodeBlock<Real>::step_shared(const Communicator& comm, Real* beta, Real* force,
                                  std::vector<double>& shared) const {
  const std::size_t q = shape_.q;
  std::vector<double> right(q);
  add_pushes_on_shared(arrays(beta, force), right.data());
  for (std::size_t j = 0; j < q; ++j) right[j] = shared_right_[j] + shared_damping_[j] * shared[j] - right[j];
  comm.sum(right);
  multiply(shared_inverse_.data(), q, q, right.data(), shared.data());
}

template <class Real>
void NodeBlock<Real>::step(std::size_t begin, std::size_t end, Real* beta, Real* lead, Real* force,
                           const std::vector<double>& shared, Real relaxation) const {
  NodeArrays<Real> nodes = arrays(beta, force);
  nodes.first = begin;
  nodes.count = std::min(end, count_);
  const std::vector<Real> gamma(shared.begin(), shared.end());
  nodes.shared = gamma.data();
  nodes.lead = lead;
  node_step(nodes, relaxation);
}

template <class Real>
BalanceSums NodeBlock<Real>::balance(const Quadratic& quadratic, Real* beta, Real* force,
                                     const std::vector<double>& shared, const Real* curvature,
                                     double reach) const {
  if (shape_.curvature == Curvature::isotropic)
    return pairfuse::balance(arrays(beta, force), hessian_.data(), curvature);
  BalanceSums sums;
  const std::size_t stride = shape_.stride();
  with_form(shape_, [&](auto form) {
    auto at = scratch_row(form.p);
    auto residual = scratch_row(form.p);
    auto step = scratch_row(form.p);
    for (std::size_t node = 0; node < count_; ++node) {
      const Real* pull = force + node * stride;
      copy_row(at.data(), beta + node * stride, form.p);
      node_gradient(form, quadratic, node, at.data(), shared, residual.data());
      add_scaled(residual.data(), 1, pull, form.p);
      const double shift = trust_shift(residual.data(), form.p, reach);
      sums.imbalance += decrement(form, quadratic.curvature(node), shift, residual.data(), step.data()) / 2;
      sums.force += dot(pull, pull, form.p) / (2 * curvature[node]);
    }
  });
  return sums;
}

template class NodeBlock<float>;
template class NodeBlock<double>;

}  // namespace pairfuse
