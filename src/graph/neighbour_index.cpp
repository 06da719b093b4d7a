#include "graph/neighbour_index.hpp"

#include <algorithm>
#include <cmath>
#include <nanoflann.hpp>
#include <numeric>

#include "base/buckets.hpp"
#include "base/random.hpp"
#include "graph/distances.hpp"

namespace pairfuse {
namespace {

struct Points {
  Matrix rows;
  std::vector<Global> ids;
  std::vector<std::uint64_t> hashes;

  [[nodiscard]] Neighbour at(std::size_t point, double squared_distance) const {
    return {squared_distance, hashes[point], ids[point]};
  }

  // What nanoflann asks of a data set.
  [[nodiscard]] std::size_t kdtree_get_point_count() const { return ids.size(); }
  [[nodiscard]] double kdtree_get_pt(std::size_t point, std::size_t axis) const { return rows[point][axis]; }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

/// More copies than a list holds could never be chosen, and would make a search quadratic.
Points without_surplus_copies(const Matrix& points, const std::vector<Global>& ids, std::size_t copies) {
  const std::size_t width = points.columns();
  std::vector<Local> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Local a, Local b) {
    const auto [first, second] = std::mismatch(points[a], points[a] + width, points[b]);
    return first == points[a] + width ? ids[a] < ids[b] : *first < *second;
  });
  std::vector<Local> kept;
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (k < copies || !std::equal(points[order[k]], points[order[k]] + width, points[order[k - copies]]))
      kept.push_back(order[k]);
  }
  std::vector<std::uint64_t> hashes(kept.size());
  for (std::size_t k = 0; k < kept.size(); ++k) {
    for (std::size_t axis = 0; axis < width; ++axis)
      hashes[k] = scramble(hashes[k] + std::bit_cast<std::uint64_t>(points[kept[k]][axis] + 0.0));
  }
  return {Matrix(kept.size(), width, take_rows(points.values(), kept, width)), take_rows(ids, kept),
          std::move(hashes)};
}

class TreeIndex : public NeighbourIndex {
 public:
  explicit TreeIndex(Points points)
      : points_(std::move(points)), tree_(static_cast<int>(points_.rows.columns()), points_, {kLeafSize}) {}

  void search(const Matrix& queries, std::span<Neighbour> nearest) const override {
    for (std::size_t query = 0; query < queries.rows(); ++query) {
      const std::size_t length = nearest.size() / queries.rows();
      List list{nearest.subspan(query * length, length), points_};
      tree_.findNeighbors(list, queries[query], {});
    }
  }

 private:
  static constexpr std::size_t kLeafSize = 16;

  /// What nanoflann asks of a result set.
  struct List {
    std::span<Neighbour> nearest;
    const Points& points;

    /// A little beyond the last neighbour, so that ties are seen whatever the rounding of the tree's bounds.
    [[nodiscard]] double worstDist() const {
      return nearest.back().squared_distance * (1 + 1e-12) + 1e-300;
    }                                                                          // NOLINT
    [[nodiscard]] bool addPoint(double squared_distance, Local point) const {  // NOLINT
      offer(nearest, points.at(point, squared_distance));
      return true;
    }
    [[nodiscard]] static bool full() { return true; }
  };

  Points points_;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Points>, Points> tree_;
};

class ScanIndex : public NeighbourIndex {
 public:
  explicit ScanIndex(Points points) : tiles_(points.rows), points_(std::move(points)) {
    release(points_.rows);
  }

  void search(const Matrix& queries, std::span<Neighbour> nearest) const override {
    // A batch of points stays in the cache while many queries pass over it.
    constexpr std::size_t kQueries = 256;
    const std::size_t batch = round_up(4096 / queries.columns() + 1, PointTiles::kTile);
    Buffer<double> distances(batch);
    for (std::size_t first_query = 0; first_query < queries.rows(); first_query += kQueries) {
      const std::size_t length = nearest.size() / queries.rows();
      for (std::size_t first = 0; first < tiles_.size(); first += batch) {
        const std::size_t end = std::min(first + batch, tiles_.size());
        for (std::size_t query = first_query; query < std::min(first_query + kQueries, queries.rows());
             ++query) {
          const std::span<Neighbour> list = nearest.subspan(query * length, length);
          tiles_.distances(Metric::euclidean, queries[query], first, end, distances.data());
          double worst = list.back().squared_distance;
          for (std::size_t point = first; point < end; ++point) {
            if (distances[point - first] > worst) continue;
            offer(list, points_.at(point, distances[point - first]));
            worst = list.back().squared_distance;
          }
        }
      }
    }
  }

 private:
  PointTiles tiles_;
  Points points_;
};

}  // namespace

std::unique_ptr<NeighbourIndex> NeighbourIndex::build(const Matrix& points, const std::vector<Global>& ids,
                                                      std::size_t copies) {
  // In more dimensions a tree prunes too little to beat a vectorised scan.
  constexpr std::size_t kMostTreeDimensions = 10;
  Points distinct = without_surplus_copies(points, ids, copies);
  if (points.columns() <= kMostTreeDimensions && !ids.empty())
    return std::make_unique<TreeIndex>(std::move(distinct));
  return std::make_unique<ScanIndex>(std::move(distinct));
}

}  // namespace pairfuse
