// Highway compiles this once per instruction set, hence the guard that toggles.
#if defined(PAIRFUSE_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PAIRFUSE_BLOCKS_INL
#undef PAIRFUSE_BLOCKS_INL
#else
#define PAIRFUSE_BLOCKS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "base/buffer.hpp"

HWY_BEFORE_NAMESPACE();
namespace pairfuse::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#define PAIRFUSE_LAMBDA HWY_ATTR __attribute__((always_inline))

/// A block is as many rows (of edges or nodes) as a vector has lanes, so that one vector holds a number per
/// row, and square roots and divisions are shared. The rows' own entries take several vectors, called pieces:
/// short rows share a piece, and a long row takes many. A stride of 0 is known at run time only.
template <class Real, std::size_t kStride>
class Block {
 public:
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  static constexpr std::size_t kLanes = hn::MaxLanes(D());
  static constexpr bool kShort = kStride != 0 && kStride < kLanes;
  /// A bundle is the pieces that hold the same rows.
  static constexpr std::size_t kBundles = kShort ? kStride : kLanes;
  static constexpr std::size_t kRowsPerBundle = kLanes / kBundles;

  struct Piece {
    std::size_t bundle;
    std::size_t column;  ///< Where the piece begins in its row.
    std::size_t offset;  ///< Where it begins in the block's rows, laid end to end.
  };

  explicit Block(std::size_t stride) : stride_(stride) {
    for (std::size_t k = 0; k < row_of_lane_.size(); ++k) row_of_lane_[k] = static_cast<Index>(k / kBundles);
  }

  [[nodiscard]] HWY_INLINE std::size_t stride() const { return kStride != 0 ? kStride : stride_; }

  template <class Visit>
  HWY_INLINE void for_each(Visit&& visit) const {
#pragma GCC unroll 16
    for (std::size_t bundle = 0; bundle < kBundles; ++bundle) for_bundle(bundle, visit);
  }

  /// Each row's sum of `term(piece)`.
  template <class Term>
  HWY_INLINE V sum(Term&& term) const {
    return sums<1>([&](const Piece& piece) PAIRFUSE_LAMBDA { return std::array{term(piece)}; })[0];
  }

  /// The same for `kCount` terms at once.
  template <std::size_t kCount, class Terms>
  HWY_INLINE std::array<V, kCount> sums(Terms&& terms) const {
    return fold<kCount, kBundles>(0, terms);
  }

  /// The piece's part of the listed rows of a table.
  HWY_INLINE V gather(const Real* table, const Local* rows, const Piece& piece) const {
    return load_rows(D(), table + piece.column, rows + piece.bundle * kRowsPerBundle);
  }

  /// Adds `value(piece)` to the table's rows `from`, and takes it from its rows `to`. Rows may repeat.
  template <class Value>
  HWY_INLINE void scatter(Real* table, const Local* from, const Local* to, Value&& value) const {
    const auto take = [&](const Piece& piece)
                          PAIRFUSE_LAMBDA { return take_from(table, to, value(piece), piece); };
    if (!all_same(from)) {
      for_each([&](const Piece& piece) PAIRFUSE_LAMBDA {
        add_rows(D(), take(piece), table + piece.column, from + piece.bundle * kRowsPerBundle);
      });
      return;
    }
    // Most blocks of a dense graph share their first end, whose sum can then stay in a register.
    for (std::size_t column = 0; column < stride(); column += kLanes) {
      V sum = Zero(D());
#pragma GCC unroll 16
      for (std::size_t bundle = 0; bundle < kBundles; ++bundle)
        sum += take({bundle, column, bundle * (kShort ? kLanes : stride()) + column});
      add_to_one_row(D(), sum, table + from[0] * stride() + column);
    }
  }

  /// Takes a piece from the listed rows of a table, and returns it.
  HWY_INLINE V take_from(Real* table, const Local* rows, V values, const Piece& piece) const {
    add_rows(D(), Neg(values), table + piece.column, rows + piece.bundle * kRowsPerBundle);
    return values;
  }

  /// Adds the sum of `count` adjacent short rows to another. Two vectors' worth must be readable beyond them.
  HWY_INLINE void add_run(const Real* rows, std::size_t count, Real* row) const {
    std::size_t left = count * kStride;
    V sum = Zero(D());
    for (; HWY_UNLIKELY(left > 2 * kLanes); left -= kLanes, rows += kLanes) sum += LoadU(D(), rows);
    // Masks, not a loop, since the run's length cannot be predicted.
    const auto limit = Set(hn::RebindToSigned<D>(), static_cast<Index>(left));
    for (const std::size_t first : {std::size_t{0}, kLanes}) {
      sum += IfThenElseZero(RebindMask(D(), Iota(hn::RebindToSigned<D>(), static_cast<Index>(first)) < limit),
                            LoadU(D(), rows + first));
    }
    add_to_one_row(D(), sum, row);
  }

  /// Starts loading what will be needed a little further on in a stream. The hardware alone falls behind.
  HWY_INLINE static void prefetch_line(const void* now) {
    constexpr std::size_t kAhead = 8192;
    __builtin_prefetch(static_cast<const char*>(now) + kAhead);
  }

  /// The same for a whole block's rows.
  template <class Stored>
  HWY_INLINE void prefetch(const Stored* rows) const {
    constexpr std::size_t kLine = 64;
    for (std::size_t at = 0; at < kLanes * stride(); at += kLine / sizeof(Stored)) prefetch_line(rows + at);
  }

  /// A number per row, repeated across that row's entries in the piece.
  HWY_INLINE V spread(const Real* per_row, const Piece& piece) const {
    if constexpr (kShort) {
      return TableLookupLanes(LoadU(D(), per_row),
                              SetTableIndices(D(), &row_of_lane_[piece.bundle * kLanes]));
    } else {
      return Set(D(), per_row[piece.bundle]);
    }
  }

  /// One entry of each of the block's rows, repeated across that row's entries in the piece.
  HWY_INLINE V spread_entry(const Real* rows, std::size_t entry, const Piece& piece) const {
    if constexpr (kShort) {
      const hn::RebindToSigned<D> whole;
      const auto starts = AndNot(Set(whole, static_cast<Index>(kStride - 1)), Iota(whole, 0));
      return TableLookupLanes(Load(D(), rows + piece.offset),
                              IndicesFromVec(D(), starts + Set(whole, static_cast<Index>(entry))));
    } else {
      return Set(D(), rows[piece.offset - piece.column + entry]);
    }
  }

  /// A vector's lanes in memory, for `spread` and for scalar code.
  struct alignas(64) Lanes : std::array<Real, kLanes> {
    HWY_INLINE explicit Lanes(V values) { Store(values, D(), this->data()); }
    [[nodiscard]] HWY_INLINE V vector() const { return Load(D(), this->data()); }
  };

 private:
  using Index = hwy::MakeSigned<Real>;

  template <class Visit>
  HWY_INLINE void for_bundle(std::size_t bundle, Visit&& visit) const {
    if constexpr (kShort) {
      visit(Piece{bundle, 0, bundle * kLanes});
    } else {
      for (std::size_t column = 0; column < stride(); column += kLanes)
        visit(Piece{bundle, column, bundle * stride() + column});
    }
  }

  /// Adds neighbouring lanes in a tree over the bundles, which leaves a lane per row.
  template <std::size_t kCount, std::size_t kSpan, class Terms>
  HWY_INLINE std::array<V, kCount> fold(std::size_t first, Terms& terms) const {
    std::array<V, kCount> total;
    total.fill(Zero(D()));
    if constexpr (kSpan == 1) {
      for_bundle(first, [&](const Piece& piece) PAIRFUSE_LAMBDA {
        const std::array<V, kCount> values = terms(piece);
        for (std::size_t k = 0; k < kCount; ++k)
          total[k] = piece.column == 0 ? values[k] : total[k] + values[k];
      });
    } else {
      const std::array<V, kCount> low = fold<kCount, kSpan / 2>(first, terms);
      const std::array<V, kCount> high = fold<kCount, kSpan / 2>(first + kSpan / 2, terms);
#pragma GCC unroll 8
      for (std::size_t k = 0; k < kCount; ++k)
        total[k] = ConcatEven(D(), high[k], low[k]) + ConcatOdd(D(), high[k], low[k]);
    }
    return total;
  }

  template <class Part>
  HWY_INLINE hn::Vec<Part> load_rows(Part part, const Real* table, const Local* rows) const {
    if constexpr (!kShort || hn::MaxLanes(Part()) == kStride) {
      return LoadU(part, table + rows[0] * stride());
    } else {
      const hn::Half<Part> half;
      return Combine(part, load_rows(half, table, rows + hn::MaxLanes(half) / kStride),
                     load_rows(half, table, rows));
    }
  }

  template <class Part>
  HWY_INLINE void add_rows(Part part, hn::Vec<Part> values, Real* table, const Local* rows) const {
    if constexpr (!kShort || hn::MaxLanes(Part()) == kStride) {
      Real* row = table + rows[0] * stride();
      StoreU(LoadU(part, row) + values, part, row);
    } else {
      const hn::Half<Part> half;
      add_rows(half, LowerHalf(half, values), table, rows);
      add_rows(half, UpperHalf(half, values), table, rows + hn::MaxLanes(half) / kStride);
    }
  }

  template <class Part>
  HWY_INLINE void add_to_one_row(Part part, hn::Vec<Part> values, Real* row) const {
    if constexpr (!kShort || hn::MaxLanes(Part()) == kStride) {
      StoreU(LoadU(part, row) + values, part, row);
    } else {
      const hn::Half<Part> half;
      add_to_one_row(half, LowerHalf(half, values) + UpperHalf(half, values), row);
    }
  }

  HWY_INLINE static bool all_same(const Local* rows) {
    const hn::Rebind<Local, D> d;
    return AllTrue(d, LoadU(d, rows) == Set(d, rows[0]));
  }

  std::size_t stride_;
  std::array<Index, kShort ? kStride * kLanes : 0> row_of_lane_;
};

/// Calls `body(block)` with the Block for this stride.
template <class Real, class Body>
HWY_INLINE void with_block(std::size_t stride, Body&& body) {
  switch (stride) {
    case 1:
      return body(Block<Real, 1>(stride));
    case 2:
      return body(Block<Real, 2>(stride));
    case 4:
      return body(Block<Real, 4>(stride));
    case 8:
      return body(Block<Real, 8>(stride));
    case 16:
      return body(Block<Real, 16>(stride));
    case 32:
      return body(Block<Real, 32>(stride));
    default:
      return body(Block<Real, 0>(stride));
  }
}

/// Loads a vector from numbers that may be stored with less precision.
template <class D, class Stored>
HWY_INLINE hn::Vec<D> load_widened(D d, const Stored* values) {
  if constexpr (sizeof(Stored) == sizeof(hn::TFromD<D>)) {
    return LoadU(d, values);
  } else {
    return PromoteTo(d, LoadU(hn::Rebind<Stored, D>(), values));
  }
}

/// Stores small whole numbers as a byte each.
template <class D>
HWY_INLINE void store_bytes(D /*d*/, hn::Vec<D> values, std::uint8_t* bytes) {
  const hn::Rebind<std::int32_t, D> whole;
  const hn::Rebind<std::uint8_t, D> small;
  if constexpr (sizeof(hn::TFromD<D>) == sizeof(std::int32_t)) {
    StoreU(DemoteTo(small, ConvertTo(whole, values)), small, bytes);
  } else {
    StoreU(DemoteTo(small, DemoteTo(whole, values)), small, bytes);
  }
}

/// The factor that projects a vector of this squared length on the ball of this radius.
template <class D>
HWY_INLINE hn::Vec<D> projection_factor(D d, hn::Vec<D> radius, hn::Vec<D> squared_length) {
  const auto least = Set(d, std::numeric_limits<hn::TFromD<D>>::min());
  return Min(Set(d, 1), radius / Max(Sqrt(squared_length), least));
}

/// How much of each edge of a block this rank counts: a cut edge half, and the padding not at all.
template <class D>
HWY_INLINE hn::Vec<D> edge_shares(D d, std::size_t first, std::size_t first_cut, std::size_t edges) {
  if (first + hn::MaxLanes(d) <= first_cut) return Set(d, 1);
  const auto half_below = [&](std::size_t end) PAIRFUSE_LAMBDA {
    return IfThenElseZero(FirstN(d, std::clamp(end, first, first + hn::MaxLanes(d)) - first), Set(d, 0.5));
  };
  return half_below(first_cut) + half_below(edges);
}

template <class D>
HWY_INLINE double total(D d, hn::Vec<D> values) {
  return GetLane(SumOfLanes(d, values));
}

}  // namespace pairfuse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
