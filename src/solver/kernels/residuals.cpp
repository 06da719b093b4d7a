#include "solver/kernels/residuals.hpp"

#include "base/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/kernels/residuals.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "solver/kernels/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {

template <class Real, std::size_t kStride>
HWY_NOINLINE void set_steps(const Block<Real, kStride> block, const EdgeArrays<Real> edges, std::size_t begin,
                            std::size_t end, const StepArrays<Real> steps, EdgeSums& sums) {
  using B = Block<Real, kStride>;
  const typename B::D d;
  // An edge is judged by where its dual would be this many steps on, and is slack below this share of its
  // bound.
  constexpr Real kStepsAhead = 0.5;
  constexpr Real kSlackShare = 0.95;
  // The cap applies only where it shortens the step this many times, or edges would flicker in and out of it.
  constexpr Real kLeastSaving = 4;
  const auto one = Set(d, 1);
  const auto inside = Set(d, kInsideBound<Real>);
  auto fused_slack = Zero(d);
  auto open_slack = Zero(d);
  auto penalty = Zero(d);
  auto slack_edges = Zero(d);
  auto live_edges = Zero(d);
  for (std::size_t first = begin; first < end; first += B::kLanes) {
    const Local* from = edges.from + first;
    const Local* to = edges.to + first;
    block.prefetch(edges.dual + first * block.stride());
    const auto capacity = Load(d, edges.capacity + first);
    // In a box, the eighth-power norm stands in for the largest entry, since sums are what a block can take.
    const typename B::Lanes per_capacity(one / Max(capacity, Set(d, std::numeric_limits<Real>::min())));
    auto [jump, load, inner] = block.template sums<3>([&](const auto& piece) PAIRFUSE_LAMBDA {
      const auto apart = block.gather(steps.beta, from, piece) - block.gather(steps.beta, to, piece);
      const auto dual = Load(d, edges.dual + first * block.stride() + piece.offset);
      const auto share = dual * block.spread(per_capacity.data(), piece);
      if (!edges.separable) return std::array{apart * apart, share * share, dual * apart};
      const auto fourth = (share * share) * (share * share);
      return std::array{Abs(apart), fourth * fourth, dual * apart};
    });
    jump = edges.separable ? jump : Sqrt(jump);
    load = edges.separable ? Sqrt(Sqrt(Sqrt(load))) : Sqrt(load);

    const auto full_step = Set(d, steps.kappa) * Load(d, steps.base_step + first);
    const auto bound_step =
        Set(d, steps.cap) * capacity / Max(jump, Set(d, std::numeric_limits<Real>::min()));
    const auto step = steps.cap == 0 ? full_step
                                     : IfThenElse(And(load >= inside * Set(d, steps.full_load),
                                                      Set(d, kLeastSaving) * bound_step < full_step),
                                                  bound_step, full_step);
    Store(step, d, edges.step + first);

    const auto heading = MulAdd(Set(d, kStepsAhead) * full_step * jump, per_capacity.vector(), load);
    const auto live = capacity > Zero(d);
    const auto fused = And(live, Or(heading < inside, jump < Set(d, steps.tie)));
    const auto slack = And(fused, heading < Set(d, kSlackShare));
    store_bytes(d, IfThenElseZero(live, one) + IfThenElseZero(fused, one) + IfThenElseZero(slack, one),
                steps.states + first);
    const auto gap = MulSub(capacity, jump, inner);
    fused_slack += IfThenElseZero(fused, gap);
    open_slack += IfThenZeroElse(fused, gap);
    penalty += IfThenZeroElse(fused, capacity * jump);
    slack_edges += IfThenElseZero(slack, one);
    live_edges += IfThenElseZero(live, one);
    if (AllTrue(d, step == full_step)) continue;
    const typename B::Lanes saved(full_step - step);
    for (std::size_t k = 0; k < B::kLanes; ++k) {
      steps.step_sums[from[k]] -= saved[k];
      steps.step_sums[to[k]] -= saved[k];
    }
  }
  sums.fused_slack += total(d, fused_slack);
  sums.open_slack += total(d, open_slack);
  sums.open_penalty += total(d, penalty);
  sums.slack_edges += total(d, slack_edges);
  sums.live_edges += total(d, live_edges);
}

template <class Stored, std::size_t kStride>
HWY_NOINLINE CertifySums certify(const Block<double, kStride> block, const CertifyArrays<Stored> arrays,
                                 std::size_t begin, std::size_t end, std::size_t first_cut) {
  using B = Block<double, kStride>;
  const typename B::D d;
  const bool separable = arrays.penalty.type->separable;
  auto penalty = Zero(d);
  auto slack = Zero(d);
  for (std::size_t first = begin; first < end; first += B::kLanes) {
    const Local* from = arrays.from + first;
    const Local* to = arrays.to + first;
    block.prefetch(arrays.dual + first * block.stride());
    typename B::Lanes bound(Set(d, arrays.lambda) * Load(d, arrays.weights + first));
    const auto dual_of = [&](const auto& piece) PAIRFUSE_LAMBDA {
      const auto dual = load_widened(d, arrays.dual + first * block.stride() + piece.offset);
      if (!separable) return dual;
      return Min(Max(dual, Neg(block.spread(bound.data(), piece))), block.spread(bound.data(), piece));
    };
    auto [jump, squares, inner] = block.template sums<3>([&](const auto& piece) PAIRFUSE_LAMBDA {
      const auto apart = block.gather(arrays.beta, from, piece) - block.gather(arrays.beta, to, piece);
      const auto dual = dual_of(piece);
      return std::array{separable ? Abs(apart) : apart * apart, dual * dual, dual * apart};
    });
    jump = separable ? jump : Sqrt(jump);
    typename B::Lanes value(bound.vector() * jump);
    if (arrays.penalty.type->concave) {
      const typename B::Lanes lengths(jump);
      for (std::size_t k = 0; k < B::kLanes; ++k) {
        value[k] = arrays.penalty.value(lengths[k], bound[k]);
        bound[k] = arrays.penalty.slope(lengths[k], bound[k]);
      }
    }
    auto scaling = separable ? Set(d, 1) : projection_factor(d, bound.vector(), squares);
    if (arrays.penalty.type->concave) {
      // An open edge's dual is as long as the slope, which may have risen since the last sweep.
      scaling = IfThenElse(inner > Zero(d), bound.vector() / Sqrt(squares), scaling);
    }
    const typename B::Lanes factor(scaling);
    const auto share = edge_shares(d, first, first_cut, end);
    penalty = MulAdd(share, value.vector(), penalty);
    slack = MulAdd(share, Max(MulSub(bound.vector(), jump, factor.vector() * inner), Zero(d)), slack);
    block.scatter(arrays.force, from, to, [&](const auto& piece) PAIRFUSE_LAMBDA {
      return dual_of(piece) * block.spread(factor.data(), piece);
    });
  }
  return {total(d, penalty), total(d, slack)};
}

template <class Real, std::size_t kStride>
HWY_NOINLINE BalanceSums sum_balance(const Block<Real, kStride> block, const NodeArrays<Real> nodes,
                                     const Real* hessian, const Real* curvature) {
  const typename Block<Real, kStride>::D d;
  auto imbalance = Zero(d);
  auto forces = Zero(d);
  for (std::size_t first = 0; first < nodes.count; first += hn::MaxLanes(d)) {
    const auto [residuals, pulls] = block.template sums<2>([&](const auto& piece) PAIRFUSE_LAMBDA {
      const std::size_t at = first * block.stride() + piece.offset;
      const auto force = Load(d, nodes.force + at);
      const auto residual = MulAdd(block.spread(hessian + first, piece), Load(d, nodes.beta + at),
                                   force - Load(d, nodes.linear + at));
      return std::array{residual * residual, force * force};
    });
    const auto owned = FirstN(d, std::min(nodes.count - first, hn::MaxLanes(d)));
    const auto scale = Load(d, curvature + first);
    imbalance += IfThenElseZero(owned, residuals / scale);
    forces += IfThenElseZero(owned, pulls / scale);
  }
  return {total(d, imbalance) / 2, total(d, forces) / 2};
}

template <class Real>
BalanceSums balance_any(const NodeArrays<Real>& nodes, const Real* hessian, const Real* curvature) {
  BalanceSums sums;
  with_block<Real>(nodes.shape.stride(),
                   [&](const auto& block) HWY_ATTR { sums = sum_balance(block, nodes, hessian, curvature); });
  return sums;
}

template <class Real>
void jumps_any(const EdgeArrays<Real>& edges, std::size_t begin, std::size_t end, const Real* beta,
               Real* jumps) {
  with_block<Real>(edges.stride, [&](const auto& block) HWY_ATTR {
    const hn::ScalableTag<Real> d;
    for (std::size_t first = begin; first < end; first += hn::MaxLanes(d)) {
      const auto squares = block.sum([&](const auto& piece) PAIRFUSE_LAMBDA {
        const auto apart =
            block.gather(beta, edges.from + first, piece) - block.gather(beta, edges.to + first, piece);
        return apart * apart;
      });
      Store(Sqrt(squares), d, jumps + first);
    }
  });
}

template <class Real>
void set_steps_any(const EdgeArrays<Real>& edges, std::size_t begin, std::size_t end,
                   const StepArrays<Real>& steps, EdgeSums& sums) {
  // In runs, so that sums in single precision keep their digits.
  constexpr std::size_t kRun = 1 << 16;
  with_block<Real>(edges.stride, [&](const auto& block) HWY_ATTR {
    for (std::size_t first = begin; first < end; first += kRun)
      set_steps(block, edges, first, std::min(first + kRun, end), steps, sums);
  });
}

template <class Stored>
CertifySums certify_any(const CertifyArrays<Stored>& arrays, std::size_t begin, std::size_t end,
                        std::size_t first_cut) {
  CertifySums sums;
  with_block<double>(arrays.stride, [&](const auto& block)
                                        HWY_ATTR { sums = certify(block, arrays, begin, end, first_cut); });
  return sums;
}

constexpr auto& balance_float = balance_any<float>;
constexpr auto& balance_double = balance_any<double>;
constexpr auto& jumps_float = jumps_any<float>;
constexpr auto& jumps_double = jumps_any<double>;
constexpr auto& set_steps_float = set_steps_any<float>;
constexpr auto& set_steps_double = set_steps_any<double>;
constexpr auto& certify_float = certify_any<float>;
constexpr auto& certify_double = certify_any<double>;

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(balance_float);
HWY_EXPORT(balance_double);
HWY_EXPORT(jumps_float);
HWY_EXPORT(jumps_double);
HWY_EXPORT(set_steps_float);
HWY_EXPORT(set_steps_double);
HWY_EXPORT(certify_float);
HWY_EXPORT(certify_double);

BalanceSums balance(const NodeArrays<float>& nodes, const float* hessian, const float* curvature) {
  return HWY_DYNAMIC_DISPATCH(balance_float)(nodes, hessian, curvature);
}
BalanceSums balance(const NodeArrays<double>& nodes, const double* hessian, const double* curvature) {
  return HWY_DYNAMIC_DISPATCH(balance_double)(nodes, hessian, curvature);
}
void measure_jumps(const EdgeArrays<float>& edges, std::size_t begin, std::size_t end, const float* beta,
                   float* jumps) {
  HWY_DYNAMIC_DISPATCH(jumps_float)(edges, begin, end, beta, jumps);
}
void measure_jumps(const EdgeArrays<double>& edges, std::size_t begin, std::size_t end, const double* beta,
                   double* jumps) {
  HWY_DYNAMIC_DISPATCH(jumps_double)(edges, begin, end, beta, jumps);
}
void set_edge_steps(const EdgeArrays<float>& edges, std::size_t begin, std::size_t end,
                    const StepArrays<float>& steps, EdgeSums& sums) {
  HWY_DYNAMIC_DISPATCH(set_steps_float)(edges, begin, end, steps, sums);
}
void set_edge_steps(const EdgeArrays<double>& edges, std::size_t begin, std::size_t end,
                    const StepArrays<double>& steps, EdgeSums& sums) {
  HWY_DYNAMIC_DISPATCH(set_steps_double)(edges, begin, end, steps, sums);
}
CertifySums certify_edges(const CertifyArrays<float>& arrays, std::size_t begin, std::size_t end,
                          std::size_t first_cut) {
  return HWY_DYNAMIC_DISPATCH(certify_float)(arrays, begin, end, first_cut);
}
CertifySums certify_edges(const CertifyArrays<double>& arrays, std::size_t begin, std::size_t end,
                          std::size_t first_cut) {
  return HWY_DYNAMIC_DISPATCH(certify_double)(arrays, begin, end, first_cut);
}

}  // namespace pairfuse
#endif
