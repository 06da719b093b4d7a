#include "graph/neighbours/cells.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/matrix_rows.hpp"
#include "base/random.hpp"
#include "base/vectors.hpp"
#include "graph/partition/bisection.hpp"
#include "parallel/route.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

constexpr double kEverywhere = std::numeric_limits<double>::infinity();

/// Squared distances from one point at a time to all centres.
class Centres {
 public:
  explicit Centres(const Matrix& centres)
      : tiles_(centres), distances_(round_up(centres.rows(), PointTiles::kTile)) {}

  [[nodiscard]] std::span<const double> from(const double* point) const {
    tiles_.distances(Metric::euclidean, point, 0, tiles_.size(), distances_.data());
    return {distances_.data(), tiles_.size()};
  }

  [[nodiscard]] std::vector<Local> nearest_to(const Matrix& points) const {
    std::vector<Local> cells(points.rows());
    for (std::size_t point = 0; point < cells.size(); ++point) {
      if (point % 1024 == 0) heed_stop();
      double least = kEverywhere;
      tiles_.for_each_within(points[point], 0, tiles_.size(), least, [&](std::size_t cell, double squares) {
        least = squares;
        cells[point] = static_cast<Local>(cell);
      });
    }
    return cells;
  }

 private:
  PointTiles tiles_;
  mutable Buffer<double> distances_;
};

/// Those of the units that a sample of about `size` of all takes.
std::vector<Local> drawn(const std::vector<Global>& ids, Global units, double size, std::uint64_t stream) {
  std::vector<Local> taken;
  for (Local k = 0; k < ids.size(); ++k) {
    if (lot_of(stream, ids[k]) * static_cast<double>(units) < size) taken.push_back(k);
  }
  return taken;
}

/// A few steps of k-means on a sample that all ranks hold, so that its sums are the same on any number of
/// them.
Matrix find_centres(const Communicator& comm, const Ownership& units, const Matrix& points,
                    std::size_t length) {
  constexpr std::size_t kSampledPerCell = 16;
  constexpr int kSteps = 4;
  const auto total = static_cast<double>(units.total());
  const double cells =
      std::max(std::min(2 * std::sqrt(total), total / static_cast<double>(10 * length)), 8.0);
  const Matrix mine = rows_of(points, drawn(units.ids(), units.total(), cells * kSampledPerCell, 0));
  const std::size_t axes = points.columns();
  const Matrix sample(comm.count(mine.rows()), axes, comm.gather_all(mine.values()));
  std::vector<Local> firsts;
  for (Local k = 0; k < sample.rows(); k += kSampledPerCell) firsts.push_back(k);
  Matrix centres = rows_of(sample, firsts);
  for (int step = 0; step < kSteps; ++step) {
    const std::vector<Local> cell_of = comm.gather_all(Centres(centres).nearest_to(mine));
    const Buckets members(cell_of.size(), centres.rows(), [&](std::size_t k) { return cell_of[k]; });
    std::vector<double> means;
    for (std::size_t cell = 0; cell < centres.rows(); ++cell) {
      // A centre that drew next to nobody would have too few points to bound a search.
      if (members[cell].size() < 3) continue;
      means.resize(means.size() + axes);
      for (const Local k : members[cell])
        add_scaled(&means[means.size() - axes], 1 / static_cast<double>(members[cell].size()), sample[k],
                   axes);
    }
    const std::size_t kept = means.size() / axes;
    centres = Matrix(kept, axes, std::move(means));
  }
  return centres;
}

/// Whole cells, so that those near each other share a rank.
std::vector<int> ranks_of_cells(const Communicator& comm, const Matrix& centres,
                                const std::vector<Local>& cell_of) {
  std::vector<double> sizes(centres.rows());
  for (const Local cell : cell_of) ++sizes[cell];
  comm.sum(sizes);
  sizes.resize(comm.rank() == 0 ? sizes.size() : 0);
  return comm.gather_all(bisect(comm, Ownership(comm, sizes.size()), centres, sizes));
}

/// This rank's cells. A query has two numbers after its coordinates: it searches the cells whose centres'
/// squared distances are within the first, but for the cell that the second names, which it has searched
/// already.
class CellIndex : public NeighbourIndex {
 public:
  CellIndex(const Matrix& centres, const Matrix& points, const std::vector<Global>& ids,
            const std::vector<Local>& cell_of, std::size_t copies)
      : members_(cell_of.size(), centres.rows(), [&](std::size_t k) { return cell_of[k]; }),
        axes_(centres.columns()) {
    for (Local cell = 0; cell < centres.rows(); ++cell) {
      if (members_[cell].empty()) continue;
      const std::vector<Local> listed(members_[cell].begin(), members_[cell].end());
      cells_.push_back(cell);
      scans_.emplace_back(rows_of(points, listed), take_rows(ids, listed), copies);
    }
    centres_.emplace(rows_of(centres, cells_));
  }

  /// For the points of which the index was built.
  void search_own_cells(const Matrix& points, std::span<Neighbour> nearest) const {
    for (std::size_t k = 0; k < cells_.size(); ++k)
      scans_[k].search_listed(points, members_[cells_[k]], nearest);
  }

  void search(const Matrix& queries, std::span<Neighbour> nearest) const override {
    constexpr std::size_t kVisitsAtOnce = 1 << 18;
    std::vector<std::vector<Local>> visitors(cells_.size());
    for (Local query = 0; query < queries.rows();) {
      for (std::size_t visits = 0; query < queries.rows() && visits < kVisitsAtOnce; ++query) {
        const std::span<const double> distances = centres_->from(queries[query]);
        for (std::size_t k = 0; k < cells_.size(); ++k) {
          if (distances[k] > queries[query][axes_] || cells_[k] == queries[query][axes_ + 1]) continue;
          visitors[k].push_back(query);
          ++visits;
        }
      }
      for (std::size_t k = 0; k < cells_.size(); ++k)
        scans_[k].search_listed(queries, std::exchange(visitors[k], {}), nearest);
    }
  }

 private:
  Buckets members_;
  std::size_t axes_;
  std::vector<Local> cells_;  // Those that have points here.
  std::vector<ScanIndex> scans_;
  std::optional<Centres> centres_;
};

class CellSearch {
 public:
  CellSearch(const Communicator& comm, const Ownership& units, const Matrix& points, const ListShape& shape)
      : comm_(comm),
        units_(units),
        shape_(shape),
        centres_(find_centres(comm, units, points, shape.length)),
        all_(centres_),
        cell_of_unit_(stoppable(comm, [&] { return all_.nearest_to(points); })),
        rank_of_cell_(ranks_of_cells(comm, centres_, cell_of_unit_)) {
    const Route route(comm, take_rows(rank_of_cell_, cell_of_unit_));
    cell_of_ = route.forward(cell_of_unit_);
    // Points of one cell visit much the same others, and so are kept together.
    const Buckets by_cell(cell_of_.size(), centres_.rows(), [&](std::size_t k) { return cell_of_[k]; });
    const std::vector<Local> order(by_cell.order().begin(), by_cell.order().end());
    cell_of_ = take_rows(cell_of_, order);
    points_ = rows_of(route.forward(points), order);
    lists_.ids = take_rows(route.forward(units.ids()), order);
    lists_.nearest.resize(order.size() * shape.length);
  }

  NeighbourLists run(double recall) && {
    constexpr std::size_t kBatch = 1 << 16;
    const CellIndex index(centres_, points_, lists_.ids, cell_of_, shape_.copies());
    stoppable(comm_, [&] { index.search_own_cells(points_, lists_.nearest); });
    std::vector<double> needed = reaches_needed(index, 1);
    std::ranges::sort(needed);
    // The margin keeps the cell that sets the reach from being lost to rounding.
    const double reach =
        needed.empty()
            ? 0
            : 1.001 * needed[static_cast<std::size_t>(recall * static_cast<double>(needed.size()))];
    needed = reaches_needed(index, 2);
    const auto missed = std::ranges::count_if(needed, [&](double value) { return value > reach; });
    lists_.recall = 1 - static_cast<double>(missed) / std::max(static_cast<double>(needed.size()), 1.0);
    in_batches(comm_, points_.rows(), kBatch, [&](std::size_t first, std::size_t count) {
      std::vector<Local> listed(count);
      std::iota(listed.begin(), listed.end(), first);
      search_around(index, listed, reach,
                    std::span(lists_.nearest).subspan(first * shape_.length, count * shape_.length));
    });
    return std::move(lists_);
  }

 private:
  /// The unit in which a point's reach is measured: the squared distance to its last neighbour in its own
  /// cell.
  [[nodiscard]] double radius_of(std::size_t point) const {
    return lists_.nearest[(point + 1) * shape_.length - 1].squared_distance;
  }
  [[nodiscard]] double to_centre(std::size_t point, Local cell) const {
    return squared_distance(points_[point], centres_[cell], points_.columns());
  }

  /// Searches the cells whose centres are at most `reach` radii further from a point than its own.
  void search_around(const CellIndex& index, const std::vector<Local>& listed, double reach,
                     std::span<Neighbour> nearest) const {
    const std::size_t axes = points_.columns();
    Matrix queries(listed.size(), axes + 2);
    for (std::size_t k = 0; k < listed.size(); ++k) {
      const Local point = listed[k];
      copy_row(queries[k], points_[point], axes);
      const bool is_unbounded = std::isinf(reach) || std::isinf(radius_of(point));
      queries[k][axes] =
          is_unbounded ? kEverywhere : to_centre(point, cell_of_[point]) + reach * radius_of(point);
      queries[k][axes + 1] = cell_of_[point];
    }
    stoppable(comm_, [&] { index.search(queries, nearest); });
    ask_other_ranks(comm_, index, queries, shape_, nearest,
                    [&](std::size_t query, std::vector<char>& is_asked) {
                      const std::span<const double> distances = all_.from(queries[query]);
                      for (std::size_t cell = 0; cell < distances.size(); ++cell) {
                        if (distances[cell] <= queries[query][axes]) is_asked[rank_of_cell_[cell]] = 1;
                      }
                    });
  }

  /// The least reach that finds it, for each true neighbour of a sample of the points.
  [[nodiscard]] std::vector<double> reaches_needed(const CellIndex& index, std::uint64_t stream) const {
    constexpr double kSample = 500;
    const std::vector<Local> sample = drawn(lists_.ids, units_.total(), kSample, stream);
    std::vector<Neighbour> exact = take_rows(lists_.nearest, sample, shape_.length);
    search_around(index, sample, kEverywhere, exact);
    std::vector<Global> neighbours;
    std::vector<Local> askers;
    for (std::size_t k = 0; k < exact.size(); ++k) {
      const Local point = sample[k / shape_.length];
      if (exact[k].id == lists_.ids[point] || exact[k].id >= units_.total()) continue;
      neighbours.push_back(exact[k].id);
      askers.push_back(point);
    }
    const std::vector<Local> cells = fetch_rows(comm_, units_, cell_of_unit_, neighbours);
    std::vector<double> needed(cells.size());
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const Local point = askers[k];
      if (cells[k] != cell_of_[point] && radius_of(point) > 0)
        needed[k] = (to_centre(point, cells[k]) - to_centre(point, cell_of_[point])) / radius_of(point);
    }
    return comm_.gather_all(needed);
  }

  const Communicator& comm_;
  const Ownership& units_;
  ListShape shape_;
  Matrix centres_;
  Centres all_;
  std::vector<Local> cell_of_unit_;
  std::vector<int> rank_of_cell_;
  // The rest is for the points in this rank's cells.
  Matrix points_;
  std::vector<Local> cell_of_;
  NeighbourLists lists_;
};

}  // namespace

NeighbourLists search_by_cells(const Communicator& comm, const Ownership& units, const Matrix& points,
                               const ListShape& shape, double recall) {
  return CellSearch(comm, units, points, shape).run(recall);
}

}  // namespace pairfuse
