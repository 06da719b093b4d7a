#include "select/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

/// An edge of the tree: the first fit that fuses its ends, and how far apart their clusters were before.
struct Link {
  std::size_t fit;
  float distance;  // Rounded, so that the order rarely depends on the solver's last digits.
  Global from, to;

  auto operator<=>(const Link&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// Kruskal's algorithm on this rank's edges, a fit at a time. The tree of all edges is among what the ranks
/// keep.
std::vector<Link> local_forest(const Fusion& fusion, const std::vector<PathFit>& path,
                               std::vector<Global> units) {
  const LocalGraph& graph = fusion.graph;
  const Shape& shape = fusion.model.shape();
  units.resize(graph.padded_nodes());
  graph.halo().update(units.data());
  std::vector<Local> open;
  for (Local edge = 0; edge < graph.edges(); ++edge) {
    if (fusion.weights[edge] > 0 && (edge < graph.interior() || edge >= graph.first_upward()))
      open.push_back(edge);
  }
  UnionFind sets(graph.padded_nodes());
  std::vector<Link> forest;
  for (std::size_t fit = 0; fit <= path.size(); ++fit) {
    // Ward's distance puts the merges of large clusters last among those of one fit.
    Point before = fit == 0 ? fusion.shrunken() : path[fit - 1].estimate.on_nodes(shape);
    std::vector<double> sizes = fit == 0 ? std::vector<double>(graph.owned(), 1)
                                         : take_rows(group_sizes(path[fit - 1].estimate.clusters),
                                                     path[fit - 1].estimate.clusters.part_of);
    before.beta.values().resize(graph.padded_nodes() * shape.stride());
    sizes.resize(graph.padded_nodes());
    graph.halo().update(before.beta[0], shape.stride());
    graph.halo().update(sizes.data());
    const std::vector<Global> names = fit < path.size() ? group_names(graph, path[fit].estimate.clusters)
                                                        : std::vector<Global>(graph.padded_nodes());

    std::vector<std::pair<Link, Local>> fused;
    std::erase_if(open, [&](Local edge) {
      const Local from = graph.from()[edge];
      const Local to = graph.to()[edge];
      if (names[from] != names[to]) return false;
      if (sets.find(from) == sets.find(to)) return true;
      const double ward =
          squared_distance(before.beta[from], before.beta[to], shape.p) / (1 / sizes[from] + 1 / sizes[to]);
      fused.emplace_back(Link{fit, static_cast<float>(std::sqrt(ward) / fusion.spread),
                              std::min(units[from], units[to]), std::max(units[from], units[to])},
                         edge);
      return true;
    });
    std::ranges::sort(fused);
    for (const auto& [link, edge] : fused) {
      if (sets.unite(graph.from()[edge], graph.to()[edge])) forest.push_back(link);
    }
  }
  return forest;
}

class LinkageWriter {
 public:
  explicit LinkageWriter(std::size_t units) : sets_(units), branch_(units), sizes_(units, 1) {
    std::iota(branch_.begin(), branch_.end(), 0);
  }

  bool join(Global a, Global b) {
    const auto [kept, gone] =
        std::minmax({sets_.find(static_cast<Local>(a)), sets_.find(static_cast<Local>(b))});
    if (!sets_.unite(kept, gone)) return false;
    const auto [first, second] = std::minmax({branch_[kept], branch_[gone]});
    sizes_[kept] += sizes_[gone];
    const std::size_t merges = rows_.size() / 4;
    branch_[kept] = static_cast<double>(sizes_.size() + merges);
    rows_.insert(rows_.end(), {first, second, 0, sizes_[kept]});
    return true;
  }

  /// Spaces the merges since the last call evenly above `low`, up to `high`.
  void set_heights(double low, double high) {
    const std::size_t count = rows_.size() / 4 - placed_;
    for (std::size_t k = 1; k <= count; ++k)
      rows_[4 * placed_++ + 2] =
          k == count ? high : low + (high - low) * static_cast<double>(k) / static_cast<double>(count);
  }

  /// Joins what is left, the smallest first.
  void join_all() {
    std::vector<Local> roots;
    for (Local unit = 0; unit < sizes_.size(); ++unit) {
      if (sets_.find(unit) == unit) roots.push_back(unit);
    }
    std::ranges::stable_sort(roots, {}, [&](Local root) { return sizes_[root]; });
    for (const Local root : roots) join(roots[0], root);
  }

  Matrix linkage() && { return {sizes_.size() - 1, 4, std::move(rows_)}; }

 private:
  UnionFind sets_;
  std::vector<double> branch_;
  std::vector<double> sizes_;
  std::vector<double> rows_;
  std::size_t placed_ = 0;
};

}  // namespace

Matrix build_tree(const Fusion& fusion, const std::vector<PathFit>& path,
                  const std::vector<Global>& unit_of_node) {
  std::vector<Link> links = local_forest(fusion, path, unit_of_node);
  const Route to_first(fusion.comm(), std::vector<int>(links.size()));
  links = to_first.forward(std::move(links));
  if (fusion.comm().rank() != 0) return {0, 4};
  if (!std::ranges::is_sorted(links)) std::ranges::sort(links);

  LinkageWriter tree(fusion.graph.nodes().total());
  const double unjoined = unjoined_height(path.back().summary.lambda);
  auto link = links.begin();
  for (std::size_t fit = 0; fit <= path.size(); ++fit) {
    for (; link != links.end() && link->fit == fit; ++link) tree.join(link->from, link->to);
    tree.set_heights(fit == 0 ? 0 : path[fit - 1].summary.lambda,
                     fit < path.size() ? path[fit].summary.lambda : unjoined);
  }
  tree.join_all();
  tree.set_heights(unjoined, 1.5 * unjoined);
  return std::move(tree).linkage();
}

std::string too_few_clusters(Global clusters, Global components) {
  return fmt::format(
      "--clusters {} is impossible: clusters are connected in the graph given, which has {} separate "
      "components",
      clusters, components);
}

std::vector<Global> cut_tree(const Matrix& linkage, Global clusters, Global least_size, double joined_above) {
  const std::size_t units = linkage.rows() + 1;
  const auto size_of = [&](double branch) {
    return branch < static_cast<double>(units) ? 1 : linkage[static_cast<std::size_t>(branch) - units][3];
  };
  std::vector<bool> undone(linkage.rows());
  Global left = clusters - 1;
  for (; left > 0; least_size /= 2) {
    for (std::size_t row = linkage.rows(); left > 0 && row-- > 0;) {
      const bool counts =
          linkage[row][2] > joined_above ||
          std::min(size_of(linkage[row][0]), size_of(linkage[row][1])) >= static_cast<double>(least_size);
      if (undone[row] || !counts) continue;
      undone[row] = true;
      --left;
    }
  }
  // From the root down, the smaller side of an undone merge starts a cluster, and all else follows its
  // parent.
  std::vector<Global> labels(2 * units - 1);
  Global count = 1;
  for (std::size_t row = linkage.rows(); row-- > 0;) {
    auto larger = static_cast<std::size_t>(linkage[row][0]);
    auto smaller = static_cast<std::size_t>(linkage[row][1]);
    if (size_of(linkage[row][0]) < size_of(linkage[row][1])) std::swap(larger, smaller);
    labels[larger] = labels[units + row];
    labels[smaller] = undone[row] ? count++ : labels[units + row];
  }
  labels.resize(units);
  Numbering numbering;
  for (Global& label : labels) label = numbering(label);
  return labels;
}

}  // namespace pairfuse
