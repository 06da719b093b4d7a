#pragma once

#include <compare>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// Ties in distance are broken by a hash of the coordinates, and only between duplicates by the id, so that
/// the result depends neither on the order of the units nor on how they are shared out.
struct Neighbour {
  double squared_distance = std::numeric_limits<double>::infinity();
  std::uint64_t hash = 0;
  Global id = std::numeric_limits<Global>::max();

  auto operator<=>(const Neighbour&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// Puts a candidate in its place in a sorted list of fixed length, if it is nearer than the last.
inline void offer(std::span<Neighbour> nearest, const Neighbour& candidate) {
  if (!(candidate < nearest.back())) return;
  std::size_t place = nearest.size() - 1;
  for (; place > 0 && candidate < nearest[place - 1]; --place) nearest[place] = nearest[place - 1];
  nearest[place] = candidate;
}

/// Finds nearest neighbours among one rank's points.
class NeighbourIndex {
 public:
  /// Of identical points, only the `copies` lowest ids can be found.
  static std::unique_ptr<NeighbourIndex> build(const Matrix& points, const std::vector<Global>& ids,
                                               std::size_t copies);

  virtual ~NeighbourIndex() = default;

  /// Offers this rank's points to the list of each query; the lists lie end to end in `nearest`.
  virtual void search(const Matrix& queries, std::span<Neighbour> nearest) const = 0;
};

}  // namespace pairfuse
