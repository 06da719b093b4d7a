#include "select/shapes/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/vectors.hpp"
#include "model/dense.hpp"
#include "select/regions/agglomeration.hpp"

namespace pairfuse {
namespace {

constexpr std::size_t kMostPieces = 300;
/// Clusters are cleanly apart if what joins them is under this share of the weakest join within them.
constexpr double kClean = 0.25;

/// Gives each node without a label that of a neighbour, by the heaviest edge, as far as the graph reaches.
void spread_labels(const LocalGraph& graph, const Buffer<double>& weights, std::vector<Local>& labels) {
  labels.resize(graph.padded_nodes(), kNoLocal);
  for (bool grew = true; graph.comm().any(std::exchange(grew, false));) {
    graph.halo().update(labels.data());
    std::vector<std::pair<double, Local>> offers(labels.size(), {-1, kNoLocal});
    for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
      const Local from = graph.from()[edge];
      const Local to = graph.to()[edge];
      if ((labels[from] == kNoLocal) == (labels[to] == kNoLocal)) continue;
      auto& offer = offers[labels[from] == kNoLocal ? from : to];
      offer = std::max(offer, {weights[edge], std::min(labels[from], labels[to])});
    }
    for (std::size_t node = 0; node < graph.owned(); ++node) {
      if (offers[node].second == kNoLocal) continue;
      labels[node] = offers[node].second;
      grew = true;
    }
  }
  labels.resize(graph.owned());
}

/// Small pieces from early on the path, merged by how strongly the graph joins them for their size.
class Pieces {
 public:
  explicit Pieces(const SelectionProblem& problem) : problem_(problem) {
    const Fusion& fusion = problem.fusion;
    for (const PathFit& fit : problem.path) {
      ClusterTable table(problem.comm(), fit.estimate, kMostPieces, std::min(4.0, problem.units() / 20));
      if (std::reduce(table.sizes.begin(), table.sizes.end()) < 0.7 * problem.units()) continue;
      of_node_ = std::move(table.of_node);
      count_ = table.sizes.size();
      break;
    }
    if (count_ == 0) return;
    spread_labels(fusion.graph, fusion.weights, of_node_);
    sizes_.resize(count_);
    for (const Local piece : of_node_) {
      if (piece != kNoLocal) ++sizes_[piece];
    }
    problem.comm().sum(sizes_);
    borders_ = find_borders(fusion.graph, fusion.weights, of_node_);
  }

  /// Labels from 0 for the clusters that are cleanly apart, if there are two or more; exactly `wanted` if
  /// given.
  [[nodiscard]] std::optional<std::vector<Local>> clean_clusters(std::optional<Global> wanted) const {
    if (count_ == 0) return std::nullopt;
    std::vector<double> sizes = sizes_;
    const double large = std::max({problem_.least_size(), problem_.units() / 50, 5.0});
    // A border grows more slowly than the clusters on its sides, as the square root of their size in the
    // plane.
    Agglomeration merging(count_, borders_, [&](const Border& border) {
      return -border.weight / std::sqrt(std::min(sizes[border.first], sizes[border.second]));
    });
    double weakest = 0;
    while (true) {
      const auto next = merging.cheapest();
      const bool joins_large =
          !next || std::min(sizes[next->first.first], sizes[next->first.second]) >= large;
      const double strength = next ? -next->second : 0;
      if (joins_large && (strength < kClean * weakest || !next)) {
        std::vector<Local> roots = merging.roots();
        const auto count = static_cast<Global>(number_large(roots, sizes, large));
        if (count >= 2 && (!wanted || count == *wanted)) return labels_from(roots);
      }
      if (!next) return std::nullopt;
      if (joins_large) weakest = weakest == 0 ? strength : std::min(weakest, strength);
      sizes[next->first.first] += sizes[next->first.second];
      merging.merge(next->first);
    }
  }

 private:
  static std::size_t number_large(std::vector<Local>& roots, const std::vector<double>& sizes, double large) {
    Numbering numbering;
    for (Local& root : roots) root = sizes[root] >= large ? numbering(root) : kNoLocal;
    return numbering.keys().size();
  }

  [[nodiscard]] std::vector<Local> labels_from(const std::vector<Local>& cluster_of_piece) const {
    std::vector<Local> labels = of_node_;
    for (Local& label : labels) label = label == kNoLocal ? label : cluster_of_piece[label];
    spread_labels(problem_.fusion.graph, problem_.fusion.weights, labels);
    return labels;
  }

  const SelectionProblem& problem_;
  std::size_t count_ = 0;
  std::vector<Local> of_node_;
  std::vector<double> sizes_;
  std::vector<Border> borders_;
};

Matrix means_of(const Communicator& comm, const Matrix& points, std::size_t p,
                const std::vector<Local>& labels, std::size_t count) {
  Matrix means(count, p + 1);
  for (std::size_t node = 0; node < labels.size(); ++node) {
    if (labels[node] == kNoLocal) continue;
    add_scaled(means[labels[node]], 1, points[node], p);
    ++means[labels[node]][p];
  }
  comm.sum(means.values());
  for (std::size_t cluster = 0; cluster < count; ++cluster) {
    for (std::size_t a = 0; a < p; ++a) means[cluster][a] /= std::max(means[cluster][p], 1.0);
  }
  return means;
}

std::size_t count_of(const Communicator& comm, const std::vector<Local>& labels) {
  double most = 0;
  for (const Local label : labels) most = label == kNoLocal ? most : std::max(most, label + 1.0);
  return static_cast<std::size_t>(comm.max(most));
}

/// Gives each point that the graph could not reach the label of the nearest mean.
void label_strays(const Communicator& comm, const Matrix& points, std::size_t p, std::vector<Local>& labels) {
  const Matrix means = means_of(comm, points, p, labels, count_of(comm, labels));
  for (std::size_t node = 0; node < labels.size(); ++node) {
    if (labels[node] != kNoLocal) continue;
    labels[node] = 0;
    for (Local cluster = 1; cluster < means.rows(); ++cluster) {
      if (squared_distance(points[node], means[cluster], p) <
          squared_distance(points[node], means[labels[node]], p))
        labels[node] = cluster;
    }
  }
}

/// For each border, how far the density between its clusters' means dips below that at them, in standard
/// errors, and as a share.
std::vector<std::pair<double, double>> dips(const Communicator& comm, const Matrix& points,
                                            const Mixture& mixture, const Matrix& means,
                                            const std::vector<Local>& labels,
                                            const std::vector<Border>& borders) {
  const std::size_t p = mixture.centres.columns();
  std::vector<std::vector<std::size_t>> borders_of(means.rows());
  Matrix directions(borders.size(), p + 1);  // And the offset at which the first mean is 0, and the second 1.
  for (std::size_t k = 0; k < borders.size(); ++k) {
    borders_of[borders[k].first].push_back(k);
    borders_of[borders[k].second].push_back(k);
    std::vector<double> apart(means[borders[k].second], means[borders[k].second] + p);
    add_scaled(apart.data(), -1, means[borders[k].first], p);
    for (std::size_t a = 0; a < p; ++a) {
      if (mixture.whitener.empty()) {
        directions[k][a] = apart[a];
      } else {
        add_scaled(directions[k], dot(&mixture.whitener[a * p], apart.data(), p), &mixture.whitener[a * p],
                   p);
      }
    }
    const double length = std::max(dot(directions[k], apart.data(), p), 1e-300);
    for (std::size_t a = 0; a < p; ++a) directions[k][a] /= length;
    directions[k][p] = dot(directions[k], means[borders[k].first], p);
  }
  // Counts in three slabs of equal width: at each mean and half way.
  Matrix counts(borders.size(), 3);
  for (std::size_t node = 0; node < labels.size(); ++node) {
    for (const std::size_t k : borders_of[labels[node]]) {
      const double place = 2 * (dot(directions[k], points[node], p) - directions[k][p]);
      const double slab = std::round(place);
      if (slab >= 0 && slab <= 2 && std::abs(place - slab) < 0.35) ++counts[k][static_cast<int>(slab)];
    }
  }
  comm.sum(counts.values());
  std::vector<std::pair<double, double>> found;
  for (std::size_t k = 0; k < borders.size(); ++k) {
    const double peak = std::min(counts[k][0], counts[k][2]);
    const double middle = counts[k][1];
    const double apparent =
        middle == 0 ? std::numeric_limits<double>::infinity() : (peak - middle) / std::sqrt(peak + middle);
    found.emplace_back(apparent, 1 - middle / std::max(peak, 1e-9));
  }
  return found;
}

/// Merges the neighbouring clusters that have no dip between them and lie in one `shape`. True if any did.
bool merge_flat(const SelectionProblem& problem, const Matrix& points, const Mixture& mixture,
                const std::vector<Local>& shape, std::vector<Local>& labels) {
  const Communicator& comm = problem.comm();
  const std::size_t shapes = std::max<std::size_t>(count_of(comm, shape), 1);
  std::vector<Local> pieces = labels;
  for (std::size_t node = 0; node < shape.size(); ++node) pieces[node] = labels[node] * shapes + shape[node];
  const std::size_t p = mixture.centres.columns();
  const Matrix means = means_of(comm, points, p, pieces, mixture.size() * shapes);
  std::vector<Border> borders = find_borders(problem.fusion.graph, problem.fusion.weights, pieces);
  std::erase_if(borders,
                [&](const Border& border) { return border.first % shapes != border.second % shapes; });
  const auto found = dips(comm, points, mixture, means, pieces, borders);

  // Once most of a chain of clusters is flat, the odd dip in it is chance, and must be deeper to count.
  const auto is_flat = [&](std::size_t k, double errors, double share) {
    return found[k].first < errors || found[k].second < share;
  };
  const auto link = [&](double errors, double share) {
    UnionFind sets(means.rows());
    for (std::size_t k = 0; k < borders.size(); ++k) {
      if (is_flat(k, errors, share)) sets.unite(borders[k].first, borders[k].second);
    }
    std::vector<Local> roots;
    Buffer<Local> set_of = std::move(sets).number(roots);
    return std::pair(std::move(set_of), means.rows() - roots.size());
  };
  const std::size_t flat_links = link(2, 0.25).second;
  const bool is_chain = flat_links >= 2 && 3 * flat_links >= mixture.size();
  const auto [set_of, links] = is_chain ? link(4, 0.6) : link(0.5, 0.1);

  // The mixture stands if nothing merged, and no cluster of it lies across two shapes.
  bool straddles = false;
  for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
    std::vector<double> sizes;
    for (std::size_t k = 0; k < shapes; ++k) sizes.push_back(means[cluster * shapes + k][p]);
    straddles = straddles || std::ranges::max(sizes) < 0.85 * std::reduce(sizes.begin(), sizes.end());
  }
  if (!is_chain && !straddles) {
    std::vector<Local> main_piece(mixture.size());
    for (Local piece = 0; piece < means.rows(); ++piece) {
      Local& main = main_piece[piece / shapes];
      if (piece % shapes == 0 || means[piece][p] > means[main][p]) main = piece;
    }
    const std::vector<Local> merged = take_rows(set_of, main_piece);
    if (std::set(merged.begin(), merged.end()).size() == merged.size()) return false;
    labels = take_rows(merged, labels);
    return true;
  }
  // A scrap of one cluster in another shape goes to its neighbours there.
  std::vector<double> sizes(means.rows());
  for (std::size_t piece = 0; piece < means.rows(); ++piece) sizes[set_of[piece]] += means[piece][p];
  labels = take_rows(set_of, pieces);
  const double least = std::max(problem.least_size(), problem.units() / 50);
  for (Local& label : labels)
    label = sizes[label] >= least || sizes[label] == std::ranges::max(sizes) ? label : kNoLocal;
  spread_labels(problem.fusion.graph, problem.fusion.weights, labels);
  for (std::size_t node = 0; node < labels.size(); ++node)
    labels[node] = labels[node] == kNoLocal ? set_of[pieces[node]] : labels[node];
  return true;
}

}  // namespace

bool follow_shapes(const SelectionProblem& problem, const Matrix& points, const Mixture& mixture,
                   std::vector<Local>& labels) {
  const Communicator& comm = problem.comm();
  std::optional<std::vector<Local>> clean = Pieces(problem).clean_clusters(problem.options.clusters);
  if (clean) label_strays(comm, points, problem.shape().p, *clean);
  if (!problem.options.clusters)
    return merge_flat(problem, points, mixture, clean.value_or(std::vector<Local>()), labels);
  if (!clean) return false;
  // Where the two nearly agree, the clusters are round, and the mixture draws the finer line between them.
  const auto cut_of = [&](const std::vector<Local>& candidate) {
    const std::vector<Border> borders = find_borders(problem.fusion.graph, problem.fusion.weights, candidate);
    return std::accumulate(borders.begin(), borders.end(), 0.0,
                           [](double sum, const Border& border) { return sum + border.weight; });
  };
  if (cut_of(*clean) >= 0.5 * cut_of(labels)) return false;
  labels = std::move(*clean);
  return true;
}

}  // namespace pairfuse
