#include "solver/kernels/sweep.hpp"

#include "base/targets.hpp"
#include "graph/local_graph.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solver/kernels/sweep.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "solver/kernels/ends-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {

template <bool kSeparable, class Real, std::size_t kStride, class Ends>
HWY_NOINLINE void step_edges(const Block<Real, kStride> block, const EdgeArrays<Real> edges,
                             std::size_t begin, std::size_t end, const Ends ends, Real relaxation) {
  using B = Block<Real, kStride>;
  const typename B::D d;
  const auto relax = Set(d, relaxation);
  for (std::size_t first = begin; first < end; first += B::kLanes) {
    // A concave penalty lets go of most edges of a dense graph. Their duals are 0, once a plain step has
    // followed any change from outside.
    if (Ends::kMaySkip && relaxation != 1 && AllTrue(d, Load(d, edges.capacity + first) == Zero(d))) continue;
    Real* dual = edges.dual + first * block.stride();
    block.prefetch(dual);
    const auto ascend = [&](const auto& piece) PAIRFUSE_LAMBDA {
      return MulAdd(block.spread(edges.step + first, piece), ends.difference(block, first, piece),
                    Load(d, dual + piece.offset));
    };
    const auto settle = [&](auto target, const auto& piece) PAIRFUSE_LAMBDA {
      const auto old = Load(d, dual + piece.offset);
      const auto moved = MulAdd(relax, target - old, old);
      Store(moved, d, dual + piece.offset);
      return moved;
    };
    if constexpr (kSeparable) {
      ends.deliver(block, first, [&](const auto& piece) PAIRFUSE_LAMBDA {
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
      ends.deliver(block, first, [&](const auto& piece) PAIRFUSE_LAMBDA {
        return settle((kKept ? trials[piece.bundle] : ascend(piece)) * block.spread(factor.data(), piece),
                      piece);
      });
    }
  }
}

/// Where a vector holds many rows, it is quicker to sum each node's run of duals than to add them one by one.
template <bool kSeparable, class Real, std::size_t kStride>
void step_listed_edges(const Block<Real, kStride>& block, const EdgeArrays<Real>& edges, std::size_t begin,
                       std::size_t end, const Real* lead, Real* force, Real relaxation) {
  if constexpr (Block<Real, kStride>::kRowsPerBundle >= 4) {
    const ListedEnds<Real, kStride, false> second_ends{edges.from, edges.to, lead, force};
    const std::size_t run_edges = edges.run_starts == nullptr ? 0 : edges.run_edges;
    for (std::size_t stop = begin + kEdgeChunk; stop <= end && stop + 2 * kBlock <= run_edges;
         stop += kEdgeChunk) {
      step_edges<kSeparable>(block, edges, begin, stop, second_ends, relaxation);
      for (std::size_t node = edges.from[begin]; begin < stop; ++node) {
        const std::size_t last = std::min<std::size_t>(edges.run_starts[node + 1], stop);
        block.add_run(edges.dual + begin * kStride, last - begin, force + node * kStride);
        begin = last;
      }
    }
  }
  step_edges<kSeparable>(block, edges, begin, end,
                         ListedEnds<Real, kStride>{edges.from, edges.to, lead, force}, relaxation);
}

template <bool kSeparable, std::size_t kPeriod, class Real, std::size_t kStride>
void step_periodic_edges(const Block<Real, kStride>& block, const EdgeArrays<Real>& edges, std::size_t begin,
                         std::size_t end, const Real* lead, Real* force, Real relaxation) {
  using Ends = PeriodicEnds<Real, kStride, kPeriod>;
  typename Ends::Delivered delivered;
  for (; begin < end; begin += Ends::kLongestRun) {
    const std::size_t stop = std::min(begin + Ends::kLongestRun, end);
    const Ends ends(edges, begin, lead, delivered);
    step_edges<kSeparable>(block, edges, begin, stop, ends, relaxation);
    ends.add_to_forces(stop, force);
  }
}

template <bool kSeparable, class Real, std::size_t kStride>
void step_edges_by_period(const Block<Real, kStride>& block, const EdgeArrays<Real>& edges, std::size_t begin,
                          std::size_t end, const Real* lead, Real* force, Real relaxation) {
  if constexpr (Block<Real, kStride>::kRowsPerBundle >= 2) {
    while (edges.periods != nullptr && begin < end) {
      const std::uint8_t period = edges.periods[begin / kBlock];
      std::size_t stop = begin + kBlock;
      while (stop < end && edges.periods[stop / kBlock] == period) stop += kBlock;
      const auto step = period == 0   ? step_listed_edges<kSeparable, Real, kStride>
                        : period == 1 ? step_periodic_edges<kSeparable, 1, Real, kStride>
                                      : step_periodic_edges<kSeparable, 2, Real, kStride>;
      step(block, edges, begin, stop, lead, force, relaxation);
      begin = stop;
    }
  }
  if (begin < end) step_listed_edges<kSeparable>(block, edges, begin, end, lead, force, relaxation);
}

template <class Real>
void step_any_edges(const EdgeArrays<Real>& edges, std::size_t begin, std::size_t end, const Real* lead,
                    Real* force, Real relaxation) {
  with_block<Real>(edges.stride, [&](const auto& block) HWY_ATTR {
    if (edges.separable || edges.stride == 1) {
      step_edges_by_period<true>(block, edges, begin, end, lead, force, relaxation);
    } else {
      step_edges_by_period<false>(block, edges, begin, end, lead, force, relaxation);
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
  const auto relax = Set(d, relaxation);
  // Under long steps a move can be below β's last digit. What rounding drops goes into the next sweep's
  // force, unless that may be read first.
  const auto carry = Set(d, relaxation == 1 ? 0 : 1 / relaxation);
  for (std::size_t first = nodes.first; first < nodes.count; first += hn::MaxLanes(d)) {
    for (const Real* rows : {nodes.linear, static_cast<const Real*>(nodes.beta),
                             static_cast<const Real*>(nodes.force), static_cast<const Real*>(nodes.lead)})
      block.prefetch(rows + first * block.stride());
    block.for_each([&](const auto& piece) PAIRFUSE_LAMBDA {
      const std::size_t at = first * block.stride() + piece.offset;
      const auto beta = Load(d, nodes.beta + at);
      const auto inverse = block.spread(nodes.solver + first, piece);
      const auto move = inverse * NegMulAdd(block.spread(nodes.hessian + first, piece), beta,
                                            Load(d, nodes.linear + at) - Load(d, nodes.force + at));
      const auto moved = MulAdd(relax, move, beta);
      Store(beta + (move + move), d, nodes.lead + at);
      Store(moved, d, nodes.beta + at);
      Store(carry * NegMulAdd(relax, move, moved - beta) * block.spread(nodes.stiffness + first, piece), d,
            nodes.force + at);
    });
  }
}

template <class Real, std::size_t kStride>
HWY_NOINLINE void step_rank_one(const Block<Real, kStride> block, const NodeArrays<Real> nodes,
                                Real relaxation) {
  const hn::CappedTag<Real, kStride == 0 ? 16 : kStride> d;
  const std::size_t stride = block.stride();
  for (std::size_t node = nodes.first; node < nodes.count; ++node) {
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
  for (std::size_t first = nodes.first; first < nodes.count; first += B::kLanes) {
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

std::vector<std::uint8_t> find_periods(const LocalGraph& graph) {
  constexpr std::uint8_t kLongestPeriod = 2;
  const Local* from = graph.from();
  const Local* to = graph.to();
  std::vector<std::uint8_t> periods(graph.padded_edges() / kBlock);
  // The test reaches into the next block, so that adjacent blocks of one period form a single run.
  for (std::size_t first = 0; first + kBlock + kLongestPeriod <= graph.interior(); first += kBlock) {
    for (std::uint8_t period = 1; period <= kLongestPeriod; ++period) {
      Local mismatch = 0;
      for (std::size_t edge = first; edge < first + kBlock; ++edge)
        mismatch |= (from[edge + period] - from[edge] - 1) | (to[edge + period] - to[edge] - 1);
      if (mismatch == 0) periods[first / kBlock] = period;
    }
  }
  if (2 * std::ranges::count(periods, 0) > std::ssize(periods)) periods.clear();
  return periods;
}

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
