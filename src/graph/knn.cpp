#include "graph/knn.hpp"

#include <algorithm>
#include <numeric>

#include "graph/bisection.hpp"
#include "graph/neighbour_index.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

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

/// Asks each rank whose box comes nearer to a point than its last neighbour so far.
void search_other_ranks(const Communicator& comm, const NeighbourIndex& index, const Matrix& points,
                        std::size_t length, bool distinct, std::vector<Neighbour>& nearest) {
  constexpr std::size_t kBatch = 1 << 16;  // Questions in flight, which bounds the memory.
  const Boxes boxes(comm, points);
  for (std::size_t point = 0; comm.any(point < points.rows());) {
    std::vector<int> ranks;
    std::vector<std::size_t> asking;
    std::vector<Neighbour> worst;
    for (; point < points.rows() && ranks.size() < kBatch; ++point) {
      const Neighbour& last = nearest[(point + 1) * length - 1];
      for (int rank = 0; rank < comm.size(); ++rank) {
        if (rank == comm.rank() || !boxes.within(rank, points[point], last.squared_distance)) continue;
        ranks.push_back(rank);
        asking.push_back(point);
        worst.push_back(last);
      }
    }
    const Route route(comm, ranks);
    const Matrix queries = route.forward(
        Matrix(asking.size(), points.columns(), take_rows(points.values(), asking, points.columns())));
    // A list that starts full of the asker's last neighbour takes only what beats it.
    std::vector<Neighbour> answers;
    for (const Neighbour& last : route.forward(std::move(worst))) answers.insert(answers.end(), length, last);
    index.search(queries, answers);
    answers = route.backward(std::move(answers), length);
    for (std::size_t k = 0; k < answers.size(); ++k) {
      const std::span<Neighbour> list = std::span(nearest).subspan(asking[k / length] * length, length);
      const auto twin = distinct ? std::ranges::find(list, answers[k].hash, &Neighbour::hash) : list.end();
      twin == list.end() ? offer(list, answers[k]) : void(twin->id = std::min(twin->id, answers[k].id));
    }
  }
}

}  // namespace

std::vector<Edge> knn_edges(const Communicator& comm, const Ownership& units, const Matrix& points,
                            std::size_t k, bool distinct) {
  const Route route(comm, bisect(comm, units, points, {}));
  const Matrix mine = route.forward(points);
  std::vector<Global> ids(units.owned());
  std::iota(ids.begin(), ids.end(), units.first());
  ids = route.forward(std::move(ids));

  const std::size_t length = k + 1;  // A point finds itself too.
  std::vector<Neighbour> nearest(ids.size() * length);
  const std::unique_ptr<NeighbourIndex> index = NeighbourIndex::build(mine, ids, distinct ? 1 : length);
  index->search(mine, nearest);
  search_other_ranks(comm, *index, mine, length, distinct, nearest);

  std::vector<Edge> edges;
  edges.reserve(ids.size() * k);
  for (std::size_t point = 0; point < ids.size(); ++point) {
    std::size_t taken = 0;
    for (const Neighbour& neighbour : std::span(nearest).subspan(point * length, length)) {
      if (neighbour.id != ids[point] && neighbour.id < units.total() && (taken++ < k || distinct))
        edges.push_back({ids[point], neighbour.id, 1});
    }
  }
  return edges;
}

}  // namespace pairfuse
