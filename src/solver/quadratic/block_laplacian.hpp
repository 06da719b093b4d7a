#pragma once

#include <span>

#include "base/vectors.hpp"
#include "model/dense.hpp"
#include "pairfuse/matrix.hpp"
#include "solver/quadratic/elimination.hpp"

namespace pairfuse {

/// Solves, for a vector x_v per node and a shared vector γ,
///
///     S_v x_v + Σ_w K_vw (x_v − x_w) + C_v'γ = r_v        Σ_v C_v x_v + Gγ = g.
///
/// The K of a fused edge outgrows S by more digits than a double has, and an ordinary Cholesky factorisation
/// would lose S in the diagonal S + ΣK. So S and the K are kept apart, and an elimination only adds to them.
/// Likewise the differences x_v − x_w are found directly. Nodes are named by their places in the plan.
template <class Size>
class BlockLaplacian {
 public:
  BlockLaplacian(Size p, std::size_t q, const Elimination& plan)
      : p_(p),
        q_(q),
        plan_(plan),
        nodes_(plan.node_at.size(), (p + 1 + q) * p),
        inverses_(plan.node_at.size(), p * p),
        stiffness_(plan.ends.size(), p * p),
        values_(plan.node_at.size(), p),
        differences_(plan.ends.size(), p) {}

  // The system, all of which must be set before each solve. S and each K are symmetric then.
  double* hessian(Local place) { return nodes_[place]; }
  double* right(Local place) { return nodes_[place] + p_ * p_; }
  double* coupling(Local place) { return right(place) + p_; }
  Matrix& stiffness() { return stiffness_; }

  /// Takes G and g, and returns γ.
  std::vector<double> solve(std::vector<double> schur, std::vector<double> shared_right) {
    for (Local place = 0; place < nodes_.rows(); ++place) eliminate(place, schur, shared_right);
    std::vector<double> shared(q_);
    invert(schur.data(), q_, 0, schur.data());
    multiply(schur.data(), q_, q_, shared_right.data(), shared.data());
    for (auto left = static_cast<Local>(nodes_.rows()); left > 0; --left) substitute(left - 1, shared);
    return shared;
  }

  [[nodiscard]] const double* value(Local place) const { return values_[place]; }
  /// x at the link's earlier end, less x at its later one.
  [[nodiscard]] const double* difference(Local link) const { return differences_[link]; }

 private:
  /// With D = S_v + Σ K_vw, each neighbour w gains K_wv D⁻¹ times S_v, r_v and C_v', and its link to another
  /// neighbour u gains K_wv D⁻¹ K_vu. K_vw is stored by rows for the earlier v, and S by columns.
  void eliminate(Local place, std::vector<double>& schur, std::vector<double>& shared_right) {
    const Local last = plan_.starts[place + 1];
    const double* inverse = invert_diagonal(place);
    auto share = scratch_row(squared(p_));
    auto row = scratch_row(p_);
    for (Local link = plan_.starts[place]; link < last; ++link) {
      std::ranges::fill(share, 0);
      for (std::size_t k = 0; k < p_; ++k) {
        for (std::size_t l = 0; l < p_; ++l)
          add_scaled(&share[k * p_], stiffness_[link][l * p_ + k], inverse + l * p_, p_);
      }
      const Local neighbour = plan_.ends[link];
      for (std::size_t column = 0; column < p_ + 1 + q_; ++column) {
        multiply(share.data(), p_, p_, nodes_[place] + column * p_, row.data());
        add_scaled(nodes_[neighbour] + column * p_, 1, row.data(), p_);
      }
      Local target = plan_.starts[neighbour];
      for (Local other = link + 1; other < last; ++other, ++target) {
        while (plan_.ends[target] != plan_.ends[other]) ++target;
        add_product(block(target), share.data(), block(other));
      }
    }
    for (std::size_t j = 0; j < q_; ++j) {
      multiply(inverse, p_, p_, coupling(place) + j * p_, row.data());
      shared_right[j] -= dot(row.data(), right(place), p_);
      for (std::size_t l = 0; l < q_; ++l) schur[j * q_ + l] -= dot(row.data(), coupling(place) + l * p_, p_);
    }
  }

  const double* invert_diagonal(Local place) {
    double* diagonal = inverses_[place];
    for (std::size_t k = 0; k < p_ * p_; ++k) diagonal[k] = hessian(place)[k % p_ * p_ + k / p_];
    for (Local link = plan_.starts[place]; link < plan_.starts[place + 1]; ++link)
      add_scaled(diagonal, 1, block(link), p_ * p_);
    // The sum is symmetric but for rounding, though its terms are not.
    for (std::size_t k = 0; k < p_; ++k) {
      for (std::size_t l = 0; l < k; ++l)
        diagonal[k * p_ + l] = diagonal[l * p_ + k] = (diagonal[k * p_ + l] + diagonal[l * p_ + k]) / 2;
    }
    invert(diagonal, p_, 0, diagonal);
    return diagonal;
  }

  /// Finds x_v relative to the neighbour a that holds it most stiffly:
  /// D(x_v − x_a) = r − C'γ − S x_a + Σ K_vw (x_w − x_a).
  void substitute(Local place, std::span<const double> shared) {
    const Local first = plan_.starts[place];
    const Local last = plan_.starts[place + 1];
    auto pull = scratch_row(p_);
    auto row = scratch_row(p_);
    copy_row(pull.data(), right(place), p_);
    for (std::size_t j = 0; j < q_; ++j) add_scaled(pull.data(), -shared[j], coupling(place) + j * p_, p_);
    if (first == last) return multiply(inverses_[place], p_, p_, pull.data(), values_[place]);

    const Local anchor = plan_.ends[stiffest(first, last)];
    for (std::size_t k = 0; k < p_; ++k)
      add_scaled(pull.data(), -values_[anchor][k], hessian(place) + k * p_, p_);
    for (Local link = first; link < last; ++link) {
      const Local other = plan_.ends[link];
      std::fill_n(differences_[link], p_, 0);
      if (other == anchor) continue;
      add_scaled(differences_[link], anchor < other ? 1 : -1,
                 differences_[plan_.link(std::min(anchor, other), std::max(anchor, other))], p_);
      multiply(block(link), p_, p_, differences_[link], row.data());
      add_scaled(pull.data(), -1, row.data(), p_);
    }
    multiply(inverses_[place], p_, p_, pull.data(), row.data());
    for (std::size_t k = 0; k < p_; ++k) values_[place][k] = values_[anchor][k] + row[k];
    for (Local link = first; link < last; ++link) add_scaled(differences_[link], 1, row.data(), p_);
  }

  Local stiffest(Local first, Local last) {
    std::pair<double, Local> best{0, first};
    for (Local link = first; link < last; ++link)
      best = std::max(best, {dot(block(link), block(link), p_ * p_), link});
    return best.second;
  }

  double* block(Local link) { return stiffness_[0] + link * (p_ * p_); }

  void add_product(double* __restrict sum, const double* __restrict left,
                   const double* __restrict right) const {
    for (std::size_t k = 0; k < p_; ++k) {
      for (std::size_t l = 0; l < p_; ++l) add_scaled(sum + k * p_, left[k * p_ + l], right + l * p_, p_);
    }
  }

  Size p_;
  std::size_t q_;
  const Elimination& plan_;
  Matrix nodes_;  // The p columns of S, then r, and the q columns of C'.
  Matrix inverses_;
  Matrix stiffness_;
  Matrix values_;
  Matrix differences_;
};

}  // namespace pairfuse
