#include "select/tree/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "parallel/stop.hpp"
#include "select/tree/depth.hpp"
#include "select/tree/linkage.hpp"

namespace pairfuse {
namespace {

/// Distances that agree in their exponent and five more bits are sorted together.
constexpr unsigned kUnsortedBits = 18;

/// Entry k has those of this rank's edges whose ends are apart in fit k - 1, and in no later one. A fit that
/// has not converged may just not have fused them yet.
std::vector<std::vector<Local>> edges_by_last_split(const Fusion& fusion, const std::vector<PathFit>& path) {
  const LocalGraph& graph = fusion.graph;
  std::vector<std::vector<Local>> edges(path.size() + 1);
  for (std::size_t k = 0; k < graph.own_edges(); ++k) {
    if (fusion.weights[graph.own_edge(k)] > 0) edges[0].push_back(static_cast<Local>(graph.own_edge(k)));
  }
  for (std::size_t fit = path.size(); fit-- > 0;) {
    if (path[fit].summary.status != Status::converged) continue;
    const std::vector<Global> names = group_names(graph, path[fit].estimate.clusters);
    std::erase_if(edges[0], [&](Local edge) {
      const bool is_apart = names[graph.from()[edge]] != names[graph.to()[edge]];
      if (is_apart) edges[fit + 1].push_back(edge);
      return is_apart;
    });
  }
  edges[0].shrink_to_fit();
  return edges;
}

/// Kruskal's algorithm on this rank's edges, a fit at a time. The tree of all edges is among what the ranks
/// keep. A link's stage is the first fit that fuses its ends for good, and its distance how far apart their
/// clusters were before, rounded so that the order rarely depends on the solver's last digits.
std::vector<Link> local_forest(const Fusion& fusion, const std::vector<PathFit>& path,
                               std::vector<Global> units) {
  const LocalGraph& graph = fusion.graph;
  const Shape& shape = fusion.model.shape();
  units = graph.with_ghosts(std::move(units));
  std::vector<std::vector<Local>> by_last_split = edges_by_last_split(fusion, path);
  std::vector<Local> open;
  UnionFind sets(graph.padded_nodes());
  std::vector<Link> forest;
  for (std::uint32_t fit = 0; fit <= path.size(); ++fit) {
    heed_stop(fusion.comm());
    open.insert(open.end(), by_last_split[fit].begin(), by_last_split[fit].end());
    release(by_last_split[fit]);
    // Ward's distance puts the merges of large clusters last among those of one fit.
    Point before = fit == 0 ? fusion.shrunken() : path[fit - 1].estimate.on_nodes(shape);
    std::vector<double> sizes = fit == 0 ? std::vector<double>(graph.owned(), 1)
                                         : take_rows(group_sizes(path[fit - 1].estimate.clusters),
                                                     path[fit - 1].estimate.clusters.part_of);
    before.beta.values() = graph.with_ghosts(std::move(before.beta.values()), shape.stride());
    sizes = graph.with_ghosts(std::move(sizes));
    const std::vector<Global> names = fit < path.size() ? group_names(graph, path[fit].estimate.clusters)
                                                        : std::vector<Global>(graph.padded_nodes());

    std::vector<std::pair<float, Local>> fused;
    const auto is_joined = [&](Local edge) {
      return sets.find(graph.from()[edge]) == sets.find(graph.to()[edge]);
    };
    std::erase_if(open, [&](Local edge) {
      const Local from = graph.from()[edge];
      const Local to = graph.to()[edge];
      if (names[from] != names[to]) return false;
      if (fit > 0 && is_joined(edge)) return true;
      const double ward =
          squared_distance(before.beta[from], before.beta[to], shape.p) / (1 / sizes[from] + 1 / sizes[to]);
      fused.emplace_back(ward > 0 ? static_cast<float>(std::sqrt(ward) / fusion.spread) : 0, edge);
      return true;
    });
    // Most long edges close a cycle by the time their turn comes, and need no sorting.
    const Buckets by_length(fused.size(), 1U << (31 - kUnsortedBits), [&](std::size_t k) {
      return std::bit_cast<std::uint32_t>(fused[k].first) >> kUnsortedBits;
    });
    std::vector<std::pair<Link, Local>> links;
    for (std::size_t length = 0; by_length.starts()[length] < fused.size(); ++length) {
      links.clear();
      for (const Local k : by_length[length]) {
        const auto [distance, edge] = fused[k];
        if (is_joined(edge)) continue;
        const auto [from, to] = std::minmax(units[graph.from()[edge]], units[graph.to()[edge]]);
        links.emplace_back(Link{fit, distance, from, to}, edge);
      }
      std::ranges::sort(links);
      for (const auto& [link, edge] : links) {
        if (sets.unite(graph.from()[edge], graph.to()[edge])) forest.push_back(link);
      }
    }
  }
  return forest;
}

/// Links that join the graph's components, the smallest first.
void link_components(const Fusion& fusion, const std::vector<Global>& unit_of_node, std::uint32_t stage,
                     std::vector<Link>& links) {
  const Partition& connected = fusion.connected;
  const std::vector<Local> nodes = first_nodes(connected, unit_of_node);
  const std::vector<Global> firsts = take_rows(unit_of_node, nodes);
  const std::vector<double> sizes = take_rows(group_sizes(connected), take_rows(connected.part_of, nodes));
  std::array<double, 2> least{std::numeric_limits<double>::infinity(), 0};
  for (std::size_t k = 0; k < firsts.size(); ++k)
    least = std::min(least, {sizes[k], static_cast<double>(firsts[k])});
  const auto smallest =
      static_cast<Global>(std::ranges::min(fusion.comm().gather_all(std::vector{least}))[1]);
  for (std::size_t k = 0; k < firsts.size(); ++k)
    links.push_back({stage, static_cast<float>(sizes[k]), smallest, firsts[k]});
}

}  // namespace

Matrix build_tree(const Fusion& fusion, const std::vector<PathFit>& path,
                  const std::vector<Global>& unit_of_node, bool is_users_graph) {
  std::vector<Link> links = local_forest(fusion, path, unit_of_node);
  link_components(fusion, unit_of_node, static_cast<std::uint32_t>(path.size() + 1), links);
  std::vector<double> heights{0};
  for (const PathFit& fit : path) heights.push_back(fit.summary.lambda);
  const double unjoined = unjoined_height(heights.back());
  heights.insert(heights.end(), {unjoined, 1.5 * unjoined});
  Matrix linkage = make_linkage(fusion.comm(), fusion.graph.nodes().total(), std::move(links), heights);
  return is_users_graph ? std::move(linkage) : limit_depth(fusion.comm(), std::move(linkage), heights);
}

std::string too_few_clusters(Global clusters, Global components) {
  return fmt::format(
      "--clusters {} is impossible: clusters are connected in the graph given, which has {} separate "
      "components",
      clusters, components);
}

std::vector<Global> cut_tree(const Matrix& linkage, Global clusters, Global least_size, double joined_above) {
  const Communicator alone = Communicator::alone();
  std::vector<Global> labels =
      cut_linkage(alone, Ownership(alone, linkage.rows() + 1), linkage, clusters, least_size, joined_above);
  Numbering numbering;
  for (Global& label : labels) label = numbering(label);
  return labels;
}

}  // namespace pairfuse
