#include "solver/kernels/splitting.hpp"

#include <cmath>

#include "base/targets.hpp"
#include "graph/edge_state.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/kernels/splitting.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "solver/kernels/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {

/// The proximal map of P / ρ on a block of edges. It also sets their states.
template <class B>
class Prox {
 public:
  template <class Argument>
  HWY_INLINE Prox(const B& block, const SplitEdges& edges, std::size_t first, Argument&& argument)
      : block_(block),
        separable_(edges.penalty.type->separable),
        radius_(Set(d_, edges.lambda / edges.rho) * Load(d_, edges.weights + first)),
        factor_(Zero(d_)) {
    const auto squares = block.sum([&](const auto& piece) PAIRFUSE_LAMBDA {
      const auto entries = separable_ ? (*this)(argument(piece), piece) : argument(piece);
      return entries * entries;
    });
    factor_ = typename B::Lanes(separable_ ? squares
                                           : Set(d_, 1) - projection_factor(d_, radius_.vector(), squares));
    if (edges.penalty.type->concave) {
      const typename B::Lanes lengths(Sqrt(squares));
      for (std::size_t k = 0; k < B::kLanes; ++k) {
        factor_[k] = lengths[k] > 0
                         ? edges.penalty.shrink(lengths[k], radius_[k] * edges.rho, edges.rho) / lengths[k]
                         : 0;
      }
    }
    for (std::size_t k = 0; k < B::kLanes; ++k)
      edges.states[first + k] = radius_[k] == 0 ? kDropped : factor_[k] == 0 ? kFused : kLive;
  }

  HWY_INLINE typename B::V operator()(typename B::V argument, const typename B::Piece& piece) const {
    if (!separable_) return argument * block_.spread(factor_.data(), piece);
    const auto radius = block_.spread(radius_.data(), piece);
    return argument - Min(Max(argument, Neg(radius)), radius);
  }

 private:
  typename B::D d_;
  const B& block_;
  bool separable_;
  typename B::Lanes radius_;
  typename B::Lanes factor_;
};

template <std::size_t kStride>
HWY_NOINLINE void split(const Block<double, kStride> block, const SplitEdges edges, const CompactForm form,
                        std::size_t begin, std::size_t end, SplitSums& sums) {
  using B = Block<double, kStride>;
  const typename B::D d;
  const auto half = Set(d, 0.5);
  const auto third = Set(d, 1.0 / 3);
  std::array<typename B::V, kSplitNorms> norms;
  norms.fill(Zero(d));
  auto squares = norms;
  for (std::size_t first = begin; first < end; first += B::kLanes) {
    const Local* from = edges.from + first;
    const Local* to = edges.to + first;
    double* differences = form.d + first * block.stride();
    double* taus = form.tau + first * block.stride();
    block.prefetch(differences);
    block.prefetch(taus);
    const Prox prox(block, edges, first, [&](const auto& piece) PAIRFUSE_LAMBDA {
      return Load(d, differences + piece.offset) - Load(d, taus + piece.offset);
    });
    const auto terms = block.template sums<kSplitNorms>([&](const auto& piece) PAIRFUSE_LAMBDA {
      const auto old_difference = Load(d, differences + piece.offset);
      const auto old_tau = Load(d, taus + piece.offset);
      const auto alpha = prox(old_difference - old_tau, piece);
      const auto tau_change =
          (alpha - block.gather(edges.beta, from, piece) + block.gather(edges.beta, to, piece)) * third;
      Store(alpha - tau_change, d, differences + piece.offset);
      Store(old_tau + tau_change, d, taus + piece.offset);
      if (form.alpha_sum != nullptr) {
        double* sum = form.alpha_sum + first * block.stride() + piece.offset;
        Store(Load(d, sum) + alpha, d, sum);
      }
      const auto change = alpha - tau_change - old_difference;
      const auto e = block.gather(form.e, from, piece) + block.gather(form.e, to, piece);
      const auto e_change = block.gather(form.e_change, from, piece) + block.gather(form.e_change, to, piece);
      std::array entries{(e + change) * half,   (e - change) * half, e_change - tau_change,
                         e_change + tau_change, tau_change,          e};
      for (auto& entry : entries) entry *= entry;
      return entries;
    });
    const auto share = edge_shares(d, first, edges.first_cut, edges.edges);
    for (std::size_t k = 0; k < kSplitNorms; ++k) {
      norms[k] = MulAdd(share, Sqrt(terms[k]), norms[k]);
      squares[k] = MulAdd(share, terms[k], squares[k]);
    }
    block.scatter(edges.pull, from, to, [&](const auto& piece) PAIRFUSE_LAMBDA {
      return MulAdd(half, Load(d, differences + piece.offset), Load(d, taus + piece.offset)) -
             block.gather(form.v, from, piece) + block.gather(form.v, to, piece);
    });
  }
  for (std::size_t k = 0; k < kSplitNorms; ++k) {
    sums.norms[k] += total(d, norms[k]);
    sums.squares[k] += total(d, squares[k]);
  }
}

template <std::size_t kStride>
HWY_NOINLINE void admm(const Block<double, kStride> block, const SplitEdges edges, double* multipliers,
                       bool with_penalty, std::size_t begin, std::size_t end, AdmmSums& sums) {
  using B = Block<double, kStride>;
  const typename B::D d;
  const auto rho = Set(d, edges.rho);
  const auto per_rho = Set(d, 1 / edges.rho);
  const bool separable = edges.penalty.type->separable;
  auto squares = Zero(d);
  auto inner = Zero(d);
  for (std::size_t first = begin; first < end; first += B::kLanes) {
    const Local* from = edges.from + first;
    const Local* to = edges.to + first;
    double* dual = multipliers + first * block.stride();
    block.prefetch(dual);
    const auto argument = [&](const auto& piece) PAIRFUSE_LAMBDA {
      return MulAdd(Load(d, dual + piece.offset), per_rho,
                    block.gather(edges.beta, from, piece) - block.gather(edges.beta, to, piece));
    };
    const Prox prox(block, edges, first, argument);
    const auto share = edge_shares(d, first, edges.first_cut, edges.edges);
    const typename B::Lanes shares(share);
    if (with_penalty) {
      const typename B::Lanes lengths(block.sum([&](const auto& piece) PAIRFUSE_LAMBDA {
        const auto v = prox(argument(piece), piece);
        return separable ? Abs(v) : v * v;
      }));
      for (std::size_t k = 0; k < B::kLanes; ++k) {
        sums.penalty += shares[k] * edges.penalty.value(separable ? lengths[k] : std::sqrt(lengths[k]),
                                                        edges.lambda * edges.weights[first + k]);
      }
    }
    block.scatter(edges.pull, from, to, [&](const auto& piece) PAIRFUSE_LAMBDA {
      const auto target = argument(piece);
      const auto v = prox(target, piece);
      const auto y = rho * (target - v);
      const auto residual = (y - Load(d, dual + piece.offset)) * per_rho;
      const auto weighted = residual * block.spread(shares.data(), piece);
      squares = MulAdd(weighted, residual, squares);
      inner = MulAdd(weighted, y, inner);
      Store(y, d, dual + piece.offset);
      return MulSub(rho, v, y);
    });
  }
  sums.squares += total(d, squares);
  sums.inner += total(d, inner);
}

void split_any(const SplitEdges& edges, const CompactForm& form, std::size_t begin, std::size_t end,
               SplitSums& sums) {
  with_block<double>(edges.stride,
                     [&](const auto& block) HWY_ATTR { split(block, edges, form, begin, end, sums); });
}

void admm_any(const SplitEdges& edges, double* multipliers, bool with_penalty, std::size_t begin,
              std::size_t end, AdmmSums& sums) {
  with_block<double>(edges.stride, [&](const auto& block) HWY_ATTR {
    admm(block, edges, multipliers, with_penalty, begin, end, sums);
  });
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(split_any);
HWY_EXPORT(admm_any);

void split_step(const SplitEdges& edges, const CompactForm& form, std::size_t begin, std::size_t end,
                SplitSums& sums) {
  HWY_DYNAMIC_DISPATCH(split_any)(edges, form, begin, end, sums);
}

void admm_step(const SplitEdges& edges, double* multipliers, bool with_penalty, std::size_t begin,
               std::size_t end, AdmmSums& sums) {
  HWY_DYNAMIC_DISPATCH(admm_any)(edges, multipliers, with_penalty, begin, end, sums);
}

}  // namespace pairfuse
#endif
