#include "select/shapes/density_tree.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <queue>

#include "base/vectors.hpp"
#include "graph/components.hpp"

namespace pairfuse {
namespace {

// With these and kChanceDepth, fewer than one in twenty of simulated even squares, cubes, strips, rings and
// lines of 50 to 3,000 points has a valley.
/// The depth that a border as heavy as a thin curve's gets for each unit of contrast in its flux,
constexpr double kFluxDepth = 50;
/// and in its density.
constexpr double kDensityDepth = 150;
/// What chance adds for each factor of e in the number of places at which a cluster could break.
constexpr double kDepthPerPlaces = 10;
/// The weight of the links across a thin curve, for each neighbour that sets the spacing.
constexpr double kCurveWeight = 5;

/// A lighter link is no link, and a lower ratio says no more than this.
constexpr double kLeastWeight = 1e-6;
constexpr double kLeastRatio = 1e-4;

/// The links across a border.
struct Section {
  double weight = 0;
  /// Σ weight / spacing, which is in proportion to the integral of the density over the border.
  double flux = 0;

  [[nodiscard]] double inverse_spacing() const { return flux / weight; }
  void operator+=(const Section& other) {
    weight += other.weight;
    flux += other.flux;
  }
};

/// The deviance between two gamma variables with this ratio, per unit of their shape; 0 from a ratio of 1 on.
double contrast(double ratio) {
  ratio = std::clamp(ratio, kLeastRatio, 1.0);
  return std::log((1 + ratio) * (1 + ratio) / (4 * ratio));
}

struct Cluster {
  std::size_t size = 1;
  Section widest;  // Of the borders that were fused within it, that with the most flux.
  std::vector<std::pair<Local, Section>> borders;  // Their far sides may have been fused since.
  std::size_t changed_at = 0;
  Local core = 0;
};

struct Offer {
  bool crosses_pieces;
  bool is_valley;
  double cost;
  Local first, second;
  std::size_t time;
  Section section;

  bool operator<(const Offer& other) const {
    return std::tie(crosses_pieces, is_valley, cost, first, second) >
           std::tie(other.crosses_pieces, other.is_valley, other.cost, other.first, other.second);
  }
};

class AverageLinkage {
 public:
  AverageLinkage(Matrix points, const Neighbourhoods& graph, std::size_t least_size,
                 const std::vector<Local>& pieces)
      : sums_(std::move(points)),
        least_size_(least_size),
        pieces_(pieces),
        dimension_(graph.intrinsic_dimension()),
        curve_weight_(kCurveWeight * static_cast<double>(Neighbourhoods::spacing_neighbours(graph.size()))),
        clusters_(graph.size()),
        sets_(graph.size()),
        places_(graph.size(), kNoLocal) {
    for (Local point = 0; point < graph.size(); ++point) {
      clusters_[point].core = point;
      for (const Neighbourhoods::Link& link : graph.of(point)) {
        if (link.weight < kLeastWeight) continue;
        const Section section{link.weight,
                              link.weight / std::sqrt(graph.spacings()[point] * graph.spacings()[link.to])};
        clusters_[point].borders.emplace_back(link.to, section);
        clusters_[link.to].borders.emplace_back(point, section);
      }
    }
  }

  std::vector<DensityTree::Merge> run() && {
    for (Local point = 0; point < clusters_.size(); ++point) offer_best(point);
    while (!queue_.empty()) {
      const Offer offer = queue_.top();
      queue_.pop();
      if (clusters_[offer.first].changed_at > offer.time) continue;
      offer_best(clusters_[offer.second].changed_at > offer.time
                     ? offer.first
                     : fuse(offer.first, offer.second, offer.section));
    }
    fuse_islands();
    return std::move(merges_);
  }

 private:
  /// Compares a border with the widest section of the narrower side, for a neck, and with that of the sparser
  /// side, for a dip in density.
  [[nodiscard]] DensityTree::Merge assess(const Cluster& a, const Cluster& b, const Section& border) const {
    DensityTree::Merge merge{a.core, b.core, std::min(a.size, b.size), 0, -DensityTree::kChanceDepth};
    const Section narrow = std::ranges::min(a.widest, b.widest, {}, &Section::flux);
    if (narrow.flux == 0) return merge;
    // Wide sections vary less than their weight alone would have it.
    const auto precision = [&](double weight) {
      return weight / curve_weight_ * std::sqrt(weight / curve_weight_);
    };
    merge.depth = kFluxDepth * precision(narrow.weight) * contrast(border.flux / narrow.flux);
    if (border.weight > 0) {
      const Section sparse = std::ranges::min(a.widest, b.widest, {}, &Section::inverse_spacing);
      merge.depth += kDensityDepth * precision(2 / (1 / sparse.weight + 1 / border.weight)) *
                     contrast(std::pow(border.inverse_spacing() / sparse.inverse_spacing(), dimension_));
    }
    const double places = 1 + static_cast<double>(a.size + b.size) / (2 * narrow.weight);
    // A line without width breaks at any gap, where a band needs a gap right across it.
    const double thinness = 2 / std::clamp(dimension_, 1.0, 2.0);
    merge.evidence += merge.depth - thinness * kDepthPerPlaces * std::log(places);
    if (merge.smaller < least_size_) merge.evidence = std::min(merge.evidence, 0.0);
    return merge;
  }

  /// Adds up a cluster's borders with those that have become one.
  void update_borders(Local cluster) {
    auto& borders = clusters_[cluster].borders;
    std::size_t count = 0;
    for (const auto& [end, section] : borders) {
      const Local other = sets_.find(end);
      if (other == cluster) continue;
      if (places_[other] != kNoLocal) {
        borders[places_[other]].second += section;
        continue;
      }
      places_[other] = static_cast<Local>(count);
      borders[count++] = {other, section};
    }
    borders.resize(count);
    for (const auto& [other, section] : borders) places_[other] = kNoLocal;
  }

  /// Queues the border that a cluster would fuse first, by average linkage.
  void offer_best(Local cluster) {
    update_borders(cluster);
    const Cluster& own = clusters_[cluster];
    std::optional<Offer> best;
    for (const auto& [other, section] : own.borders) {
      Offer offer{!pieces_.empty() && pieces_[cluster] != pieces_[other],
                  false,
                  -section.weight / static_cast<double>(own.size * clusters_[other].size),
                  cluster,
                  other,
                  merges_.size(),
                  section};
      if (best && offer < *best) continue;
      offer.is_valley = assess(own, clusters_[other], section).evidence > 0;
      if (!best || *best < offer) best = offer;
    }
    if (best) queue_.push(*best);
  }

  Local fuse(Local first, Local second, const Section& section) {
    const auto [kept, gone] = std::minmax(first, second);
    Cluster& into = clusters_[kept];
    Cluster& from = clusters_[gone];
    merges_.push_back(assess(into, from, section));
    sets_.unite(kept, gone);
    add_scaled(sums_[kept], 1, sums_[gone], sums_.columns());
    if (from.size > into.size) into.core = from.core;
    into.size += from.size;
    into.widest = std::ranges::max(std::array{into.widest, from.widest, section}, {}, &Section::flux);
    into.borders.insert(into.borders.end(), from.borders.begin(), from.borders.end());
    from.borders = {};
    into.changed_at = from.changed_at = merges_.size();
    return kept;
  }

  [[nodiscard]] double ward_cost(Local first, Local second) const {
    const auto a = static_cast<double>(clusters_[first].size);
    const auto b = static_cast<double>(clusters_[second].size);
    double squares = 0;
    for (std::size_t k = 0; k < sums_.columns(); ++k)
      squares += std::pow(sums_[first][k] / a - sums_[second][k] / b, 2);
    return squares / (1 / a + 1 / b);
  }

  /// Joins what no link does, by Ward's method.
  void fuse_islands() {
    std::vector<Local> islands;
    for (Local point = 0; point < clusters_.size(); ++point) {
      if (sets_.find(point) == point) islands.push_back(point);
    }
    const auto offer_nearest = [&](Local island) {
      if (islands.size() == 1) return;
      const Local other = std::ranges::min(islands, {}, [&](Local candidate) {
        return candidate == island ? std::numeric_limits<double>::infinity() : ward_cost(island, candidate);
      });
      queue_.push({true, true, ward_cost(island, other), island, other, merges_.size(), {}});
    };
    for (const Local island : islands) offer_nearest(island);
    while (islands.size() > 1) {
      const Offer offer = queue_.top();
      queue_.pop();
      if (clusters_[offer.first].changed_at > offer.time) continue;
      if (clusters_[offer.second].changed_at > offer.time) {
        offer_nearest(offer.first);
      } else {
        std::erase(islands, std::max(offer.first, offer.second));
        offer_nearest(fuse(offer.first, offer.second, {}));
      }
    }
  }

  Matrix sums_;
  std::size_t least_size_;
  const std::vector<Local>& pieces_;
  double dimension_;
  double curve_weight_;
  std::vector<Cluster> clusters_;
  UnionFind sets_;
  std::vector<Local> places_;  // Of each neighbour in the list that is being updated.
  std::priority_queue<Offer> queue_;
  std::vector<DensityTree::Merge> merges_;
};

}  // namespace

DensityTree::DensityTree(const Matrix& points, const Neighbourhoods& graph, std::size_t least_size,
                         const std::vector<Local>& pieces)
    : merges_(AverageLinkage(points, graph, least_size, pieces).run()) {
  clusters_ += std::ranges::count_if(merges_, [](const Merge& merge) { return merge.evidence > 0; });
}

std::vector<bool> DensityTree::undone(std::size_t count, std::size_t least_size) const {
  std::vector<bool> marks(merges_.size());
  for (std::size_t left = count - 1; left > 0; least_size /= 2) {
    for (const bool valleys_only : {true, false}) {
      for (std::size_t k = merges_.size(); k-- > 0 && left > 0;) {
        if (marks[k] || merges_[k].smaller < least_size || (valleys_only && merges_[k].evidence <= 0))
          continue;
        marks[k] = true;
        --left;
      }
    }
  }
  return marks;
}

std::vector<Local> DensityTree::cut(std::size_t count, std::size_t least_size) const {
  const std::vector<bool> marks = undone(count, least_size);
  UnionFind sets(merges_.size() + 1);
  for (std::size_t k = 0; k < merges_.size(); ++k) {
    if (!marks[k]) sets.unite(merges_[k].first, merges_[k].second);
  }
  std::vector<Local> roots;
  const Buffer<Local> labels = std::move(sets).number(roots);
  return {labels.begin(), labels.end()};
}

double DensityTree::evidence(std::size_t count, std::size_t least_size) const {
  const std::vector<bool> marks = undone(count, least_size);
  double sum = 0;
  for (std::size_t k = 0; k < merges_.size(); ++k) sum += marks[k] ? merges_[k].evidence : 0;
  return sum;
}

}  // namespace pairfuse
