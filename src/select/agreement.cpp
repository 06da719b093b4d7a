#include "select/agreement.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "base/vectors.hpp"
#include "graph/neighbours/distances.hpp"

namespace pairfuse {
namespace {

/// The mean of (outside − inside) / max(outside, inside) over the nodes that `add` is called for.
class SilhouetteMean {
 public:
  void add(double inside, double outside) {
    if (std::max(inside, outside) > 0) sums_[0] += (outside - inside) / std::max(inside, outside);
    ++sums_[1];
  }
  std::optional<double> over_ranks(const Communicator& comm) {
    comm.sum(sums_);
    return sums_[1] > 0 ? std::optional(sums_[0] / sums_[1]) : std::nullopt;
  }

 private:
  std::array<double, 2> sums_{};
};

/// Sums of squared distances to a set follow from its count, its sum and its sum of squares.
std::optional<double> paper_silhouette(const Communicator& comm, const Partition& clusters,
                                       const Matrix& points, std::size_t p) {
  const std::size_t nodes = clusters.part_of.size();
  const auto total = static_cast<double>(comm.count(nodes));
  std::vector<double> mean(p);
  for (std::size_t node = 0; node < nodes; ++node) add_scaled(mean.data(), 1 / total, points[node], p);
  comm.sum(mean);
  Matrix sums(clusters.parts, p + 2);
  double all_squares = 0;
  for (std::size_t node = 0; node < nodes; ++node) {
    double* sum = sums[clusters.part_of[node]];
    const double squares = squared_distance(points[node], mean.data(), p);
    for (std::size_t k = 0; k < p; ++k) sum[k] += points[node][k] - mean[k];
    sum[p] += squares;
    sum[p + 1] += 1;
    all_squares += squares;
  }
  clusters.groups.sum(sums.values(), p + 2);
  all_squares = comm.sum(all_squares);
  SilhouetteMean silhouette;
  for (std::size_t node = 0; node < nodes; ++node) {
    const double* sum = sums[clusters.part_of[node]];
    const double size = sum[p + 1];
    if (size < 2) continue;
    const double squares = squared_distance(points[node], mean.data(), p);
    double inside = size * squares + sum[p];
    for (std::size_t k = 0; k < p; ++k) inside -= 2 * (points[node][k] - mean[k]) * sum[k];
    silhouette.add(std::max(inside, 0.0) / (size - 1),
                   (total * squares + all_squares - inside) / (total - size));
  }
  return silhouette.over_ranks(comm);
}

std::optional<double> rousseeuw_silhouette(const Communicator& comm, const Partition& clusters,
                                           const Matrix& points, std::size_t p,
                                           const std::vector<Global>& unit_of_node, std::int64_t seed) {
  constexpr double kSample = 2000;
  const double share = kSample / static_cast<double>(comm.count(unit_of_node.size()));
  const std::vector<Global> part_name = part_names(comm, clusters);
  std::vector<double> values;
  std::vector<Global> names;
  for (std::size_t node = 0; node < unit_of_node.size(); ++node) {
    if (lot_of(seed, unit_of_node[node]) >= share) continue;
    values.insert(values.end(), points[node], points[node] + p);
    names.push_back(part_name[clusters.part_of[node]]);
  }
  names = comm.gather_all(names);
  const Matrix sample(names.size(), p, comm.gather_all(values));
  Numbering numbering;
  for (Global& name : names) name = numbering(name);
  std::vector<double> sizes(numbering.keys().size());
  for (const Global name : names) ++sizes[name];

  const PointTiles tiles(sample);
  std::vector<double> distances(round_up(names.size(), PointTiles::kTile));
  SilhouetteMean silhouette;
  for (std::size_t point = comm.rank(); sizes.size() > 1 && point < names.size(); point += comm.size()) {
    tiles.distances(Metric::euclidean, sample[point], 0, names.size(), distances.data());
    for (double& distance : distances) distance = std::sqrt(distance);
    std::vector<double> means(sizes.size());
    for (std::size_t other = 0; other < names.size(); ++other) means[names[other]] += distances[other];
    const double inside = std::exchange(means[names[point]], std::numeric_limits<double>::infinity());
    std::ranges::transform(means, sizes, means.begin(), std::divides<>());
    // A unit on its own counts as 0.
    const double others = sizes[names[point]] - 1;
    others > 0 ? silhouette.add(inside / others, std::ranges::min(means)) : silhouette.add(0, 0);
  }
  return silhouette.over_ranks(comm);
}

/// How many pairs of nodes share a group.
double pairs_together(const Communicator& comm, const Partition& partition) {
  const std::vector<double> sizes = group_sizes(partition);
  double sum = 0;
  for (const Local part : partition.part_of) sum += (sizes[part] - 1) / 2;
  return comm.sum(sum);
}

}  // namespace

Silhouettes find_silhouettes(const Communicator& comm, const Partition& clusters, const Matrix& points,
                             std::size_t p, const std::vector<Global>& unit_of_node, std::int64_t seed) {
  if (clusters.count < 2) return {};
  return {rousseeuw_silhouette(comm, clusters, points, p, unit_of_node, seed),
          paper_silhouette(comm, clusters, points, p)};
}

Agreement find_agreement(const Communicator& comm, const Ownership& nodes, const Partition& clusters,
                         const std::vector<Global>& truth) {
  const Partition known = partition_by_label(comm, nodes, truth);
  std::vector<Global> cells = take_rows(part_names(comm, clusters), clusters.part_of);
  const std::vector<Global> known_names = part_names(comm, known);
  for (std::size_t node = 0; node < cells.size(); ++node)
    cells[node] = cells[node] * nodes.total() + known_names[known.part_of[node]];
  const double both = pairs_together(comm, partition_by_label(comm, nodes, cells));
  const double found = pairs_together(comm, clusters);
  const double given = pairs_together(comm, known);
  const double pairs = static_cast<double>(nodes.total()) * static_cast<double>(nodes.total() - 1) / 2;
  if (both == found && both == given) return {1, 1};
  const double by_chance = found * given / pairs;
  return {(pairs + 2 * both - found - given) / pairs, (both - by_chance) / ((found + given) / 2 - by_chance)};
}

}  // namespace pairfuse
