#pragma once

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

 private:
  std::size_t size_;
  std::size_t dimensions_;
  Buffer<double> tiles_;  // Tile by tile, then axis by axis.
};

}  // namespace pairfuse
