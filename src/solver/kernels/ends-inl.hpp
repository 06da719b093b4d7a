// Highway compiles this once per instruction set, hence the guard that toggles.
#if defined(PAIRFUSE_ENDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PAIRFUSE_ENDS_INL
#undef PAIRFUSE_ENDS_INL
#else
#define PAIRFUSE_ENDS_INL
#endif

#include "solver/kernels/blocks-inl.hpp"
#include "solver/kernels/sweep.hpp"

// The ways in which a pass over the edges reaches their ends. For the block that begins at edge `first`,
// `difference` is a piece of the rows at the first ends less those at the second, and `deliver` adds
// `value(piece)` to the forces on the first ends and takes it from those on the second.
HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {

/// By their numbers. With `kBothEnds` unset, the forces on the first ends are left to the caller.
template <class Real, std::size_t kStride, bool kBothEnds = true>
struct ListedEnds {
  using B = Block<Real, kStride>;
  static constexpr bool kMaySkip = true;  ///< A block of zeros need not be delivered.

  HWY_INLINE typename B::V difference(const B& block, std::size_t first,
                                      const typename B::Piece& piece) const {
    return block.gather(rows, from + first, piece) - block.gather(rows, to + first, piece);
  }

  template <class Value>
  HWY_INLINE void deliver(const B& block, std::size_t first, Value&& value) const {
    if constexpr (kBothEnds) {
      block.scatter(force, from + first, to + first, value);
    } else {
      block.for_each([&](const auto& piece)
                         PAIRFUSE_LAMBDA { block.take_from(force, to + first, value(piece), piece); });
    }
  }

  const Local* from;
  const Local* to;
  const Real* HWY_RESTRICT rows;
  Real* HWY_RESTRICT force;
};

/// As streams of adjacent rows, for a run of edges of one period (see `find_periods`). Edge k of the run is
/// in stream k mod kPeriod. The forces on the two ends overlap, and reading one just after writing the other
/// would stall, so what is delivered waits in a buffer for `add_to_forces`.
template <class Real, std::size_t kStride, std::size_t kPeriod>
class PeriodicEnds {
 public:
  using B = Block<Real, kStride>;
  static constexpr bool kMaySkip = false;
  static constexpr std::size_t kLongestRun = 512;
  struct alignas(64) Delivered : std::array<Real, kLongestRun * kStride> {};

  HWY_INLINE PeriodicEnds(const EdgeArrays<Real>& edges, std::size_t begin, const Real* rows,
                          Delivered& delivered)
      : begin_(begin), rows_(rows), delivered_(delivered.data()) {
    for (std::size_t stream = 0; stream < kPeriod; ++stream) {
      from_[stream] = edges.from[begin + stream] * kStride;
      to_[stream] = edges.to[begin + stream] * kStride;
    }
  }

  HWY_INLINE typename B::V difference(const B& /*block*/, std::size_t first,
                                      const typename B::Piece& piece) const {
    const Real* rows = rows_ + place(first, piece);
    const auto of_stream = [&](std::size_t stream) PAIRFUSE_LAMBDA {
      return LoadU(Part(), rows + from_[stream]) - LoadU(Part(), rows + to_[stream]);
    };
    if constexpr (kPeriod == 1) {
      return of_stream(0);
    } else {
      return TableLookupLanes(Combine(D(), of_stream(1), of_stream(0)), SetTableIndices(D(), kZip.data()));
    }
  }

  template <class Value>
  HWY_INLINE void deliver(const B& block, std::size_t first, Value&& value) const {
    block.for_each([&](const auto& piece) PAIRFUSE_LAMBDA {
      Real* to = delivered_ + place(first, piece);
      if constexpr (kPeriod == 1) {
        Store(value(piece), D(), to);
      } else {
        const auto streams = TableLookupLanes(value(piece), SetTableIndices(D(), kUnzip.data()));
        Store(LowerHalf(Part(), streams), Part(), to);
        Store(UpperHalf(Part(), streams), Part(), to + kStreamSize);
      }
    });
  }

  /// For the run's edges up to `end`.
  HWY_INLINE void add_to_forces(std::size_t end, Real* force) const {
    const std::size_t size = (end - begin_) / kPeriod * kStride;
    const auto add = [&](Real sign, const Real* values, Real* sums) PAIRFUSE_LAMBDA {
      const auto add_vector = [&](auto d, std::size_t k) PAIRFUSE_LAMBDA {
        StoreU(MulAdd(Set(d, sign), Load(d, values + k), LoadU(d, sums + k)), d, sums + k);
      };
      std::size_t k = 0;
      for (; k + B::kLanes <= size; k += B::kLanes) add_vector(D(), k);
      if (k < size) add_vector(Part(), k);
    };
    for (std::size_t stream = 0; stream < kPeriod; ++stream) {
      add(1, delivered_ + stream * kStreamSize, force + from_[stream]);
      add(-1, delivered_ + stream * kStreamSize, force + to_[stream]);
    }
  }

 private:
  using D = typename B::D;
  using Part = std::conditional_t<kPeriod == 1, D, hn::Half<D>>;  // What a vector has of one stream.
  using Order = std::array<hwy::MakeSigned<Real>, B::kLanes>;

  /// Between rows in the edges' order and rows stream after stream.
  static constexpr Order lane_order(bool to_edges) {
    Order order{};
    for (std::size_t lane = 0; lane < B::kLanes; ++lane) {
      const std::size_t row = lane / kStride;
      const std::size_t in_streams =
          row % kPeriod * (B::kLanes / kPeriod) + row / kPeriod * kStride + lane % kStride;
      order[to_edges ? lane : in_streams] = static_cast<hwy::MakeSigned<Real>>(to_edges ? in_streams : lane);
    }
    return order;
  }
  static constexpr Order kZip = lane_order(true);
  static constexpr Order kUnzip = lane_order(false);
  static constexpr std::size_t kStreamSize = kLongestRun / kPeriod * kStride;

  /// Where a piece begins in each stream.
  [[nodiscard]] HWY_INLINE std::size_t place(std::size_t first, const typename B::Piece& piece) const {
    return (first - begin_) / kPeriod * kStride + piece.offset / kPeriod;
  }

  std::size_t begin_;
  const Real* rows_;
  Real* delivered_;
  std::array<std::size_t, kPeriod> from_{};
  std::array<std::size_t, kPeriod> to_{};
};

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
