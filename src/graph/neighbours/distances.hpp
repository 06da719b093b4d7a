#pragma once

#include <array>
#include <bit>

#include "base/buffer.hpp"
#include "pairfuse/matrix.hpp"

namespace pairfuse {

enum class Metric { euclidean, sup };

/// Points laid out so that distances to many of them are found at once.
class PointTiles {
 public:
  static constexpr std::size_t kTile = 32;

  explicit PointTiles(const Matrix& points);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// out[k] = the distance, squared if Euclidean, from `query` to point first + k, for the points up to
  /// `end`. `first` is a multiple of kTile, and `out` has room for whole tiles.
  void distances(Metric metric, const double* query, std::size_t first, std::size_t end, double* out) const;

  /// Calls `visit(point, squared distance)` for the points from `first`, a multiple of kTile, up to `end`
  /// that are within `bound`, which a visit may lower.
  template <class Visit>
  void for_each_within(const double* query, std::size_t first, std::size_t end, const double& bound,
                       Visit visit) const {
    std::array<double, kTile> squares;  // NOLINT(cppcoreguidelines-pro-type-member-init): the kernel fills it
    for (std::uint32_t near = 0;
         (first = next_near_tile(query, first, end, bound, squares.data(), near)) < end; first += kTile) {
      for (; near != 0; near &= near - 1) {
        const std::size_t k = std::countr_zero(near);
        if (first + k < end && squares[k] <= bound) visit(first + k, squares[k]);
      }
    }
  }

 private:
  /// The first point of the next tile that has one within the bound, with its distances and a bit for each
  /// such point.
  std::size_t next_near_tile(const double* query, std::size_t first, std::size_t end, double bound,
                             double* squares, std::uint32_t& near) const;

  std::size_t size_;
  std::size_t dimensions_;
  Buffer<double> tiles_;  // Tile by tile, then axis by axis.
};

}  // namespace pairfuse
