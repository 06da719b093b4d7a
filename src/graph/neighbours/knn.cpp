#include "graph/neighbours/knn.hpp"

#include <algorithm>

#include "graph/neighbours/cells.hpp"
#include "graph/partition/bisection.hpp"
#include "parallel/route.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

/// With more points than this, a scan of them all takes longer than the solve.
constexpr Global kMostScanned = 30000;

/// The box around each rank's points.
class Boxes {
 public:
  Boxes(const Communicator& comm, const Matrix& points) : axes_(points.columns()) {
    std::vector<double> box(2 * axes_, std::numeric_limits<double>::infinity());
    for (std::size_t point = 0; point < points.rows(); ++point) {
      for (std::size_t axis = 0; axis < axes_; ++axis) {
        box[axis] = std::min(box[axis], points[point][axis]);
        box[axes_ + axis] = std::min(box[axes_ + axis], -points[point][axis]);
      }
    }
    bounds_ = comm.gather_all(box);
  }

  [[nodiscard]] bool within(int rank, const double* point, double squared_radius) const {
    const double* box = bounds_.data() + 2 * axes_ * rank;
    double squares = 0;
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      const double outside = std::max({box[axis] - point[axis], point[axis] + box[axes_ + axis], 0.0});
      squares += outside * outside;
    }
    return squares <= squared_radius * (1 + 1e-12);
  }

 private:
  std::size_t axes_;
  std::vector<double> bounds_;  // Per rank: the least coordinates, then minus the greatest.
};

/// Each rank takes a box of points, and asks those whose boxes come nearer to a point than its last
/// neighbour.
NeighbourLists search_exactly(const Communicator& comm, const Ownership& units, const Matrix& points,
                              const ListShape& shape) {
  const Route route(comm, bisect(comm, units, points, {}));
  const Matrix mine = route.forward(points);
  NeighbourLists lists{route.forward(units.ids()), std::vector<Neighbour>(mine.rows() * shape.length), {}};
  const std::unique_ptr<NeighbourIndex> index = NeighbourIndex::build(mine, lists.ids, shape.copies());
  stoppable(comm, [&] { index->search(mine, lists.nearest); });
  const Boxes boxes(comm, mine);
  ask_other_ranks(comm, *index, mine, shape, lists.nearest,
                  [&](std::size_t point, std::vector<char>& is_asked) {
                    const double radius = lists.nearest[(point + 1) * shape.length - 1].squared_distance;
                    for (int rank = 0; rank < comm.size(); ++rank)
                      is_asked[rank] = boxes.within(rank, mine[point], radius) ? 1 : 0;
                  });
  return lists;
}

}  // namespace

BuiltGraph knn_graph(const Communicator& comm, const Ownership& units, const Matrix& points,
                     const GraphSpec& spec) {
  const auto k = static_cast<std::size_t>(spec.parameter);
  const ListShape shape{k + 1, spec.distinct};
  const bool is_exact = points.columns() <= NeighbourIndex::kMostTreeDimensions ||
                        units.total() <= kMostScanned || spec.recall == 1;
  const NeighbourLists lists = is_exact ? search_exactly(comm, units, points, shape)
                                        : search_by_cells(comm, units, points, shape, spec.recall);

  BuiltGraph graph{{}, 0, lists.recall};
  graph.edges.reserve(lists.ids.size() * k);
  for (std::size_t point = 0; point < lists.ids.size(); ++point) {
    std::size_t taken = 0;
    for (const Neighbour& neighbour : std::span(lists.nearest).subspan(point * shape.length, shape.length)) {
      if (neighbour.id != lists.ids[point] && neighbour.id < units.total() && (taken++ < k || spec.distinct))
        graph.edges.push_back({lists.ids[point], neighbour.id, 1});
    }
  }
  return graph;
}

}  // namespace pairfuse
