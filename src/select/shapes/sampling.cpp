#include "select/shapes/sampling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "base/rows.hpp"
#include "base/vectors.hpp"

namespace pairfuse {
namespace {

constexpr double kSampled = 10000;
/// Enough points to tell a cluster by, for each that is asked for and each separate part of the graph.
constexpr double kSampledPerCluster = 40;

/// Per node, the size of its connected part of the graph. Repeated points make parts of their own that are no
/// clusters, so a part that is mostly repeats, or a lone node, counts as large as the whole.
std::vector<double> part_sizes(const SelectionProblem& problem) {
  const Fusion& fusion = problem.fusion;
  const LocalGraph& graph = fusion.graph;
  std::vector<std::uint64_t> hashes(graph.owned());
  std::vector<double> point(problem.shape().p);
  for (std::size_t node = 0; node < hashes.size(); ++node) {
    unit_mean(problem.rows, node, point.data());
    for (const double value : point)
      hashes[node] = scramble(hashes[node] + std::bit_cast<std::uint64_t>(value + 0.0));
  }
  hashes = graph.with_ghosts(std::move(hashes));
  std::vector<bool> is_repeated(hashes.size());
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    if (hashes[graph.from()[edge]] == hashes[graph.to()[edge]])
      is_repeated[graph.from()[edge]] = is_repeated[graph.to()[edge]] = true;
  }
  const Partition& parts = fusion.connected;
  std::vector<double> repeated(parts.parts);
  for (std::size_t node = 0; node < graph.owned(); ++node)
    repeated[parts.part_of[node]] += is_repeated[node] ? 1 : 0;
  parts.groups.sum(repeated);
  std::vector<double> sizes = group_sizes(parts);
  for (std::size_t part = 0; part < sizes.size(); ++part) {
    if (2 * repeated[part] > sizes[part] || sizes[part] == 1) sizes[part] = problem.units();
  }
  return take_rows(sizes, parts.part_of);
}

/// Adds the weighted squares of a node's rows about its mean to `squares`, and their degrees of freedom to
/// the same number of values after them.
void add_scatter(const SelectionProblem& problem, std::size_t node, const double* mean, double* squares) {
  const Rows& rows = problem.rows;
  const std::size_t p = rows.y.columns();
  for (std::size_t k = 0; k < p; ++k) {
    double count = 0;
    for (std::size_t row = rows.first(node); row < rows.first(node + 1); ++row) {
      const double weight = value_or(rows.weights, row, 1);
      if (weight == 0 || std::isnan(rows.y[row][k])) continue;
      squares[k] += weight * std::pow(rows.y[row][k] * problem.design.factors[k] - mean[k], 2);
      ++count;
    }
    squares[p + k] += std::max(count - 1, 0.0);
  }
}

}  // namespace

double point_of_node(const SelectionProblem& problem, std::size_t node, double* point) {
  const double weight = unit_mean(problem.rows, node, point);
  for (std::size_t k = 0; k < problem.shape().p; ++k) point[k] *= problem.design.factors[k];
  return weight;
}

PointSample draw_points(const SelectionProblem& problem) {
  const Communicator& comm = problem.comm();
  const std::size_t p = problem.shape().p;
  const double share =
      std::max(kSampled, kSampledPerCluster * static_cast<double>(problem.options.clusters.value_or(0))) /
      problem.units();
  const std::vector<double> sizes =
      share < 1 ? part_sizes(problem) : std::vector<double>(problem.rows.units(), 1);
  // A record has the unit, its weight, its mean and, if there are repeated rows, its scatter.
  const bool has_repeats = problem.scorer.sums().spare_values > 0;
  const std::size_t width = 2 + (has_repeats ? 3 : 1) * p;
  std::vector<double> records;
  for (std::size_t node = 0; node < sizes.size(); ++node) {
    const Global unit = problem.unit_of_node[node];
    if (lot_of(problem.options.seed, unit) >= std::max(share, kSampledPerCluster / sizes[node])) continue;
    std::vector<double> record(width);
    record[0] = static_cast<double>(unit);
    record[1] = point_of_node(problem, node, &record[2]);
    if (has_repeats) add_scatter(problem, node, &record[2], &record[2 + p]);
    if (record[1] > 0) records.insert(records.end(), record.begin(), record.end());
  }
  records = comm.gather_all(records);
  std::vector<std::size_t> order(records.size() / width);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t k) { return records[k * width]; });

  PointSample sample{Matrix(order.size(), p), {}, std::vector<double>(p)};
  std::vector<double> scatter(2 * p);
  for (std::size_t k = 0; k < order.size(); ++k) {
    const double* record = &records[order[k] * width];
    sample.weights.push_back(record[1]);
    copy_row(sample.values[k], record + 2, p);
    if (has_repeats) add_scaled(scatter.data(), 1, record + 2 + p, 2 * p);
  }
  for (std::size_t k = 0; k < p; ++k) sample.noise[k] = scatter[k] / std::max(scatter[p + k], 1.0);
  return sample;
}

}  // namespace pairfuse
