#pragma once

#include <compare>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/neighbours/distances.hpp"
#include "parallel/communicator.hpp"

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

struct ListShape {
  std::size_t length;  ///< A point finds itself too.
  bool distinct;       ///< Identical points count as one, the first of them.

  /// More copies of a point could never be chosen, and would make a search quadratic.
  [[nodiscard]] std::size_t copies() const { return distinct ? 1 : length; }
};

/// A list for each of some units, end to end.
struct NeighbourLists {
  std::vector<Global> ids;
  std::vector<Neighbour> nearest;
  std::optional<double> recall;  ///< Of an approximate search.
};

/// Finds nearest neighbours among one rank's points.
class NeighbourIndex {
 public:
  /// In more dimensions a tree prunes too little to beat a vectorised scan.
  static constexpr std::size_t kMostTreeDimensions = 10;

  /// An exact index. Of identical points, only the first `copies` can be found.
  static std::unique_ptr<NeighbourIndex> build(const Matrix& points, const std::vector<Global>& ids,
                                               std::size_t copies);

  virtual ~NeighbourIndex() = default;

  /// Offers this rank's points to the list of each query; the lists lie end to end in `nearest`.
  virtual void search(const Matrix& queries, std::span<Neighbour> nearest) const = 0;
};

/// Points that can be found: of identical ones, which must come in the order of their ids, the first
/// `copies`.
struct Findable {
  Findable(const Matrix& points, const std::vector<Global>& all_ids, std::size_t copies);

  [[nodiscard]] Neighbour at(std::size_t point, double squared_distance) const {
    return {squared_distance, hashes[point], ids[point]};
  }

  Matrix rows;
  std::vector<Global> ids;
  std::vector<std::uint64_t> hashes;
};

/// Compares each query with every point.
class ScanIndex : public NeighbourIndex {
 public:
  ScanIndex(const Matrix& points, const std::vector<Global>& ids, std::size_t copies);

  void search(const Matrix& queries, std::span<Neighbour> nearest) const override;
  void search_listed(const Matrix& queries, std::span<const Local> listed,
                     std::span<Neighbour> nearest) const;

 private:
  Findable points_;
  PointTiles tiles_;
};

/// Collective. Improves each query's list by the indexes of the ranks that `choose(query, is_asked)` marks.
void ask_other_ranks(const Communicator& comm, const NeighbourIndex& index, const Matrix& queries,
                     const ListShape& shape, std::span<Neighbour> nearest,
                     const std::function<void(std::size_t, std::vector<char>&)>& choose);

}  // namespace pairfuse
