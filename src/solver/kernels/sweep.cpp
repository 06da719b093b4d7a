#include "solver/kernels/sweep.hpp"

#include "base/targets.hpp"
#include "graph/local_graph.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/kernels/sweep.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "solver/kernels/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {

/// With `kBothEnds` unset, the duals are left out of the forces on the first ends.
template <bool kSeparable, bool kBothEnds, class Real, std::size_t kStride>
HWY_NOINLINE void step_edges(const Block<Real, kStride> block, const EdgeArrays<Real> edges,
                             std::size_t begin, std::size_t end, const Real* HWY_RESTRICT lead,
                             Real* HWY_RESTRICT force, Real relaxation) {
  using B = Block<Real, kStride>;
  const typename B::D d;
  const auto relax = Set(d, relaxation);
  for (std::size_t first = begin; first < end; first += B::kLanes) {
    // A concave penalty lets go of most edges of a dense graph. Their duals are 0, once a plain step has
    // followed any change from outside.
    if (relaxation != 1 && AllTrue(d, Load(d, edges.capacity + first) == Zero(d))) continue;
    const Local* from = edges.from + first;
    const Local* to = edges.to + first;
    Real* dual = edges.dual + first * block.stride();
    block.prefetch(dual);
    const auto ascend = [&](const auto& piece) PAIRFUSE_LAMBDA {
      return MulAdd(block.spread(edges.step + first, piece),
                    block.gather(lead, from, piece) - block.gather(lead, to, piece),
                    Load(d, dual + piece.offset));
    };
    const auto settle = [&](auto target, const auto& piece) PAIRFUSE_LAMBDA {
      const auto old = Load(d, dual + piece.offset);
      const auto moved = MulAdd(relax, target - old, old);
      Store(moved, d, dual + piece.offset);
      return moved;
    };
    const auto deliver = [&](auto&& value) PAIRFUSE_LAMBDA {
      if constexpr (kBothEnds) {
        block.scatter(force, from, to, value);
      } else {
        block.for_each([&](const auto& piece)
                           PAIRFUSE_LAMBDA { block.take_from(force, to, value(piece), piece); });
      }
    };
    if constexpr (kSeparable) {
      deliver([&](const auto& piece) PAIRFUSE_LAMBDA {
        const auto bound = block.spread(edges.capacity + first, piece);
        return settle(Min(Max(ascend(piece), Neg(bound)), bound), piece);
      });
    } else {
      // Rows of up to one vector wait in registers; longer ones are cheaper to compute again than to store.
      constexpr bool kKept = kStride != 0 && kStride <= B::kLanes;
      std::array<typename B::V, B::kBundles> trials;
      const auto squares = block.sum([&](const auto& piece) PAIRFUSE_LAMBDA {
        const auto trial = ascend(piece);
        if constexpr (kKept) trials[piece.bundle] = trial;
        return trial * trial;
      });
      const typename B::Lanes factor(projection_factor(d, Load(d, edges.capacity + first), squares));
      deliver([&](const auto& piece) PAIRFUSE_LAMBDA {
        return settle((kKept ? trials[piece.bundle] : ascend(piece)) * block.spread(factor.data(), piece),
                      piece);
      });
    }
  }
}

/// Where a vector holds many rows, it is quicker to sum each node's run of duals than to add them one by one.
template <bool kSeparable, class Real, std::size_t kStride>
void step_edges_by_runs(const Block<Real, kStride>& block, const EdgeArrays<Real>& edges, std::size_t begin,
                        std::size_t end, const Real* lead, Real* force, Real relaxation) {
  if constexpr (Block<Real, kStride>::kRowsPerBundle >= 4) {
    constexpr std::size_t kChunk = 1024;  // Edges whose duals are still in the cache afterwards.
    const std::size_t runs_end = edges.run_starts == nullptr ? 0 : std::min(end, edges.run_edges);
    for (; begin + kChunk + 2 * kBlock <= runs_end; begin += kChunk) {
      step_edges<kSeparable, false>(block, edges, begin, begin + kChunk, lead, force, relaxation);
      for (std::size_t node = edges.from[begin], first = begin; first < begin + kChunk; ++node) {
        const std::size_t last = std::min<std::size_t>(edges.run_starts[node + 1], begin + kChunk);
        block.add_run(edges.dual + first * kStride, last - first, force + node * kStride);
        first = last;
      }
    }
  }
  step_edges<kSeparable, true>(block, edges, begin, end, lead, force, relaxation);
}

template <class Real>
void step_any_edges(const EdgeArrays<Real>& edges, std::size_t begin, std::size_t end, const Real* lead,
                    Real* force, Real relaxation) {
  with_block<Real>(edges.stride, [&](const auto& block) HWY_ATTR {
    if (edges.separable || edges.stride == 1) {
      step_edges_by_runs<true>(block, edges, begin, end, lead, force, relaxation);
    } else {
      step_edges_by_runs<false>(block, edges, begin, end, lead, force, relaxation);
    }
  });
}

/// b − s + r β, at one place in the node arrays.
template <class D, class Real>
HWY_INLINE hn::Vec<D> pull(D d, const NodeArrays<Real>& nodes, std::size_t at, hn::Vec<D> stiffness) {
  return MulAdd(stiffness, Load(d, nodes.beta + at), Load(d, nodes.linear + at) - Load(d, nodes.force + at));
}

template <class D, class Real>
HWY_INLINE void move_toward(D d, const NodeArrays<Real>& nodes, std::size_t at, hn::Vec<D> x,
                            Real relaxation) {
  const auto beta = Load(d, nodes.beta + at);
  const auto move = x - beta;
  Store(x + move, d, nodes.lead + at);
  Store(MulAdd(Set(d, relaxation), move, beta), d, nodes.beta + at);
  Store(Zero(d), d, nodes.force + at);
}

template <class Real, std::size_t kStride>
HWY_NOINLINE void step_isotropic(const Block<Real, kStride> block, const NodeArrays<Real> nodes,
                                 Real relaxation) {
  const typename Block<Real, kStride>::D d;
  for (std::size_t first = 0; first < nodes.count; first += hn::MaxLanes(d)) {
    for (const Real* rows : {nodes.linear, static_cast<const Real*>(nodes.beta),
                             static_cast<const Real*>(nodes.force), static_cast<const Real*>(nodes.lead)})
      block.prefetch(rows + first * block.stride());
    block.for_each([&](const auto& piece) PAIRFUSE_LAMBDA {
      const std::size_t at = first * block.stride() + piece.offset;
      const auto x = pull(d, nodes, at, block.spread(nodes.stiffness + first, piece)) *
                     block.spread(nodes.solver + first, piece);
      move_toward(d, nodes, at, x, relaxation);
    });
  }
}

template <class Real, std::size_t kStride>
HWY_NOINLINE void step_rank_one(const Block<Real, kStride> block, const NodeArrays<Real> nodes,
                                Real relaxation) {
  const hn::CappedTag<Real, kStride == 0 ? 16 : kStride> d;
  const std::size_t stride = block.stride();
  for (std::size_t node = 0; node < nodes.count; ++node) {
    const Real* diagonal = nodes.solver + 2 * node * stride;
    const Real* direction = diagonal + stride;
    const auto stiffness = Set(d, nodes.stiffness[node]);
    auto along = Zero(d);
    for (std::size_t k = 0; k < stride; k += hn::MaxLanes(d)) {
      along = MulAdd(Load(d, direction + k), pull(d, nodes, node * stride + k, stiffness), along);
    }
    along = SumOfLanes(d, along);
    for (std::size_t k = 0; k < stride; k += hn::MaxLanes(d)) {
      const std::size_t at = node * stride + k;
      move_toward(
          d, nodes, at,
          MulAdd(Load(d, diagonal + k), pull(d, nodes, at, stiffness), Load(d, direction + k) * along),
          relaxation);
    }
  }
}

template <class Real, std::size_t kStride>
HWY_NOINLINE void step_dense(const Block<Real, kStride> block, const NodeArrays<Real> nodes,
                             Real relaxation) {
  using B = Block<Real, kStride>;
  const typename B::D d;
  const std::size_t p = nodes.shape.p;
  const std::size_t q = nodes.shape.q;
  Buffer<Real> pulled(B::kLanes * block.stride());
  for (std::size_t first = 0; first < nodes.count; first += B::kLanes) {
    block.for_each([&](const auto& piece) PAIRFUSE_LAMBDA {
      const std::size_t at = first * block.stride() + piece.offset;
      Store(pull(d, nodes, at, block.spread(nodes.stiffness + first, piece)), d,
            pulled.data() + piece.offset);
    });
    block.for_each([&](const auto& piece) PAIRFUSE_LAMBDA {
      const std::size_t at = first * block.stride() + piece.offset;
      const Real* follow = nodes.follow + interleaved(at, q);
      const Real* columns = nodes.solver + interleaved(at, p);
      auto x = Zero(d);
      for (std::size_t j = 0; j < q; ++j)
        x = NegMulAdd(Load(d, follow + j * kBlock), Set(d, nodes.shared[j]), x);
      for (std::size_t j = 0; j < p; ++j) {
        B::prefetch_line(columns + j * kBlock);
        x = MulAdd(Load(d, columns + j * kBlock), block.spread_entry(pulled.data(), j, piece), x);
      }
      move_toward(d, nodes, at, x, relaxation);
    });
  }
}

template <class Real, std::size_t kStride>
HWY_NOINLINE void sum_follow(const Block<Real, kStride> block, const NodeArrays<Real> nodes, double* sums) {
  // A run stays in the cache for all shared coefficients, and its sums keep their digits.
  constexpr std::size_t kRun = 64;
  const typename Block<Real, kStride>::D d;
  const std::size_t q = nodes.shape.q;
  for (std::size_t run = 0; run < nodes.count; run += kRun) {
    for (std::size_t j = 0; j < q; ++j) {
      auto sum = Zero(d);
      for (std::size_t first = run; first < std::min(run + kRun, nodes.count); first += hn::MaxLanes(d)) {
        block.for_each([&](const auto& piece) PAIRFUSE_LAMBDA {
          const std::size_t at = first * block.stride() + piece.offset;
          const auto push = MulSub(block.spread(nodes.stiffness + first, piece), Load(d, nodes.beta + at),
                                   Load(d, nodes.force + at));
          sum = MulAdd(Load(d, nodes.follow + interleaved(at, q) + j * kBlock), push, sum);
        });
      }
      sums[j] += total(d, sum);
    }
  }
}

template <class Real>
void sum_any_follow(const NodeArrays<Real>& nodes, double* sums) {
  with_block<Real>(nodes.shape.stride(), [&](const auto& block) HWY_ATTR { sum_follow(block, nodes, sums); });
}

template <class Real>
void step_any_nodes(const NodeArrays<Real>& nodes, Real relaxation) {
  with_block<Real>(nodes.shape.stride(), [&](const auto& block) HWY_ATTR {
    switch (nodes.shape.curvature) {
      case Curvature::isotropic:
        return step_isotropic(block, nodes, relaxation);
      case Curvature::rank_one:
        return step_rank_one(block, nodes, relaxation);
      case Curvature::dense:
        return step_dense(block, nodes, relaxation);
    }
  });
}

constexpr auto& step_float_edges = step_any_edges<float>;
constexpr auto& step_double_edges = step_any_edges<double>;
constexpr auto& step_float_nodes = step_any_nodes<float>;
constexpr auto& step_double_nodes = step_any_nodes<double>;
constexpr auto& sum_float_follow = sum_any_follow<float>;
constexpr auto& sum_double_follow = sum_any_follow<double>;

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pairfuse {

HWY_EXPORT(step_float_edges);
HWY_EXPORT(step_double_edges);
HWY_EXPORT(step_float_nodes);
HWY_EXPORT(step_double_nodes);
HWY_EXPORT(sum_float_follow);
HWY_EXPORT(sum_double_follow);

void add_pushes_on_shared(const NodeArrays<float>& nodes, double* sums) {
  HWY_DYNAMIC_DISPATCH(sum_float_follow)(nodes, sums);
}
void add_pushes_on_shared(const NodeArrays<double>& nodes, double* sums) {
  HWY_DYNAMIC_DISPATCH(sum_double_follow)(nodes, sums);
}

void node_step(const NodeArrays<float>& nodes, float relaxation) {
  HWY_DYNAMIC_DISPATCH(step_float_nodes)(nodes, relaxation);
}
void node_step(const NodeArrays<double>& nodes, double relaxation) {
  HWY_DYNAMIC_DISPATCH(step_double_nodes)(nodes, relaxation);
}

void edge_step(const EdgeArrays<float>& edges, std::size_t begin, std::size_t end, const float* lead,
               float* force, float relaxation) {
  HWY_DYNAMIC_DISPATCH(step_float_edges)(edges, begin, end, lead, force, relaxation);
}
void edge_step(const EdgeArrays<double>& edges, std::size_t begin, std::size_t end, const double* lead,
               double* force, double relaxation) {
  HWY_DYNAMIC_DISPATCH(step_double_edges)(edges, begin, end, lead, force, relaxation);
}

}  // namespace pairfuse
#endif
