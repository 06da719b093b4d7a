#include "graph/neighbours/tree_index.hpp"

#include <algorithm>
#include <numeric>

#include "base/buckets.hpp"
#include "base/matrix_rows.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

/// With more axes a search reaches more leaves, and longer scans cost less than finding them.
std::size_t leaf_size_for(std::size_t axes) {
  return PointTiles::kTile * (axes <= 3 ? 1 : axes <= 6 ? 2 : 4);
}

/// Judged on a few of the points.
std::size_t widest_axis(const Matrix& points, std::span<const Local> listed) {
  std::pair<double, std::size_t> widest{-1, 0};
  const std::size_t step = listed.size() / 64 + 1;
  for (std::size_t axis = 0; axis < points.columns(); ++axis) {
    double spread = 0;
    for (std::size_t k = 0; k < listed.size() / 2; k += step)
      spread += std::abs(points[listed[k]][axis] - points[listed[k + listed.size() / 2]][axis]);
    widest = std::max(widest, {spread, axis});
  }
  return widest.second;
}

}  // namespace

struct TreeIndex::Query {
  const double* point;
  std::span<Neighbour> nearest;
  std::vector<double> outside;  // Per axis, the squared distance to the leaves in hand.
};

TreeIndex::TreeIndex(Findable points)
    : points_(std::move(points)),
      leaf_size_(leaf_size_for(points_.rows.columns())),
      splits_(round_up(points_.ids.size(), leaf_size_) / leaf_size_),
      tiles_(arrange()) {
  release(points_.rows);
}

const Matrix& TreeIndex::arrange() {
  std::vector<Local> order(points_.ids.size());
  std::iota(order.begin(), order.end(), 0);
  split(order, 0, splits_.size());
  points_.rows = rows_of(points_.rows, order);
  points_.ids = take_rows(points_.ids, order);
  points_.hashes = take_rows(points_.hashes, order);
  return points_.rows;
}

void TreeIndex::split(std::span<Local> order, std::size_t first, std::size_t end) {
  if (end - first < 2) return;
  const std::size_t middle = (first + end) / 2;
  const std::size_t lower = (middle - first) * leaf_size_;
  const std::size_t axis = widest_axis(points_.rows, order);
  {
    std::vector<std::pair<double, Local>> places(order.size());
    std::ranges::transform(order, places.begin(),
                           [&](Local point) { return std::pair(points_.rows[point][axis], point); });
    const auto cut = places.begin() + static_cast<std::ptrdiff_t>(lower);
    std::ranges::nth_element(places, cut, {}, &std::pair<double, Local>::first);
    std::ranges::transform(places, order.begin(), &std::pair<double, Local>::second);
    splits_[middle] = {axis, std::max_element(places.begin(), cut)->first, cut->first};
  }
  split(order.first(lower), first, middle);
  split(order.subspan(lower), middle, end);
}

std::size_t TreeIndex::leaf_of(const double* point) const {
  std::size_t first = 0;
  for (std::size_t end = splits_.size(); end - first > 1;) {
    const std::size_t middle = (first + end) / 2;
    (point[splits_[middle].axis] < splits_[middle].high ? end : first) = middle;
  }
  return first;
}

void TreeIndex::visit(Query& query, std::size_t first, std::size_t end, double least_squares) const {
  const double& bound = query.nearest.back().squared_distance;
  if (end - first == 1) {
    return tiles_.for_each_within(
        query.point, first * leaf_size_, std::min(end * leaf_size_, tiles_.size()), bound,
        [&](std::size_t point, double squares) { offer(query.nearest, points_.at(point, squares)); });
  }
  const std::size_t middle = (first + end) / 2;
  const auto [axis, low, high] = splits_[middle];
  const bool is_below = query.point[axis] < high;
  visit(query, is_below ? first : middle, is_below ? middle : end, least_squares);
  const double gap = query.point[axis] - (is_below ? high : low);
  const double before = query.outside[axis];
  least_squares += gap * gap - before;
  // A little beyond the last neighbour, so that ties are seen whatever the rounding.
  if (least_squares > bound * (1 + 1e-12)) return;
  query.outside[axis] = gap * gap;
  visit(query, is_below ? middle : first, is_below ? end : middle, least_squares);
  query.outside[axis] = before;
}

void TreeIndex::search(const Matrix& queries, std::span<Neighbour> nearest) const {
  // Queries from one leaf scan much the same others, which then stay in the cache.
  std::vector<Local> leaves(queries.rows());
  for (std::size_t k = 0; k < leaves.size(); ++k) leaves[k] = static_cast<Local>(leaf_of(queries[k]));
  const Buckets by_leaf(leaves.size(), splits_.size(), [&](std::size_t k) { return leaves[k]; });
  Query query{nullptr, {}, std::vector<double>(queries.columns())};
  for (const Local k : by_leaf.order()) {
    if (k % 1024 == 0) heed_stop();
    const std::size_t length = nearest.size() / queries.rows();
    query.point = queries[k];
    query.nearest = nearest.subspan(k * length, length);
    visit(query, 0, splits_.size(), 0);
  }
}

}  // namespace pairfuse
