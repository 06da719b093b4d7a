#include "graph/neighbours/neighbour_index.hpp"

#include <algorithm>
#include <numeric>

#include "base/matrix_rows.hpp"
#include "base/numbering.hpp"
#include "base/random.hpp"
#include "graph/neighbours/tree_index.hpp"
#include "parallel/route.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {

Findable::Findable(const Matrix& points, const std::vector<Global>& all_ids, std::size_t copies) {
  const std::size_t width = points.columns();
  Numbering places;
  std::vector<Local> seen(all_ids.size());
  std::vector<Local> kept;
  for (Local point = 0; point < all_ids.size(); ++point) {
    std::uint64_t hash = 0;
    for (std::size_t axis = 0; axis < width; ++axis)
      hash = scramble(hash + std::bit_cast<std::uint64_t>(points[point][axis] + 0.0));
    if (seen[places(static_cast<Global>(hash))]++ >= copies) continue;
    kept.push_back(point);
    hashes.push_back(hash);
  }
  rows = rows_of(points, kept);
  ids = take_rows(all_ids, kept);
}

ScanIndex::ScanIndex(const Matrix& points, const std::vector<Global>& ids, std::size_t copies)
    : points_(points, ids, copies), tiles_(points_.rows) {
  points_.rows = Matrix(0, points.columns());
}

void ScanIndex::search(const Matrix& queries, std::span<Neighbour> nearest) const {
  std::vector<Local> all(queries.rows());
  std::iota(all.begin(), all.end(), 0);
  search_listed(queries, all, nearest);
}

void ScanIndex::search_listed(const Matrix& queries, std::span<const Local> listed,
                              std::span<Neighbour> nearest) const {
  // A batch of points stays in the cache while many queries pass over it.
  constexpr std::size_t kQueries = 256;
  const std::size_t batch = round_up(4096 / points_.rows.columns() + 1, PointTiles::kTile);
  for (; !listed.empty(); listed = listed.subspan(std::min(kQueries, listed.size()))) {
    heed_stop();
    const std::size_t length = nearest.size() / queries.rows();
    for (std::size_t first = 0; first < tiles_.size(); first += batch) {
      for (const Local query : listed.first(std::min(kQueries, listed.size()))) {
        const std::span<Neighbour> list = nearest.subspan(query * length, length);
        tiles_.for_each_within(
            queries[query], first, std::min(first + batch, tiles_.size()), list.back().squared_distance,
            [&](std::size_t point, double squares) { offer(list, points_.at(point, squares)); });
      }
    }
  }
}

std::unique_ptr<NeighbourIndex> NeighbourIndex::build(const Matrix& points, const std::vector<Global>& ids,
                                                      std::size_t copies) {
  if (points.columns() > kMostTreeDimensions || ids.empty())
    return std::make_unique<ScanIndex>(points, ids, copies);
  return std::make_unique<TreeIndex>(Findable(points, ids, copies));
}

void ask_other_ranks(const Communicator& comm, const NeighbourIndex& index, const Matrix& queries,
                     const ListShape& shape, std::span<Neighbour> nearest,
                     const std::function<void(std::size_t, std::vector<char>&)>& choose) {
  const std::size_t length = shape.length;
  const std::size_t most_in_flight = (std::size_t{1} << 21) / (queries.columns() + 3 * length) + 1;
  std::vector<char> is_asked(comm.size());
  for (std::size_t query = 0; comm.size() > 1 && comm.any(query < queries.rows());) {
    std::vector<int> ranks;
    std::vector<std::size_t> asking;
    std::vector<Neighbour> worst;
    for (; query < queries.rows() && ranks.size() < most_in_flight; ++query) {
      choose(query, is_asked);
      for (int rank = 0; rank < comm.size(); ++rank) {
        if (std::exchange(is_asked[rank], 0) == 0 || rank == comm.rank()) continue;
        ranks.push_back(rank);
        asking.push_back(query);
        worst.push_back(nearest[(query + 1) * length - 1]);
      }
    }
    const Route route(comm, ranks);
    const Matrix arrived = route.forward(rows_of(queries, asking));
    // A list that starts full of the asker's last neighbour takes only what beats it.
    std::vector<Neighbour> answers;
    for (const Neighbour& last : route.forward(std::move(worst))) answers.insert(answers.end(), length, last);
    stoppable(comm, [&] { index.search(arrived, answers); });
    answers = route.backward(std::move(answers), length);
    for (std::size_t k = 0; k < answers.size(); ++k) {
      const std::span<Neighbour> list = nearest.subspan(asking[k / length] * length, length);
      const auto twin =
          shape.distinct ? std::ranges::find(list, answers[k].hash, &Neighbour::hash) : list.end();
      if (twin == list.end()) {
        offer(list, answers[k]);
      } else {
        twin->id = std::min(twin->id, answers[k].id);
      }
    }
  }
}

}  // namespace pairfuse
