#include "select/shapes/neighbourhoods.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/special.hpp"
#include "graph/components.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

/// Enough that chance leaves no gap in a curve of 10,000 points that the links do not cross.
constexpr std::size_t kNeighbours = 20;
/// The nearest of them set the spacing, so that a group of about this many can stand apart.
constexpr std::size_t kFewestForSpacing = 5;
constexpr std::size_t kMostForSpacing = 10;

}  // namespace

std::size_t Neighbourhoods::spacing_neighbours(std::size_t points) {
  const auto wanted = static_cast<std::size_t>(std::sqrt(points) / 2);
  return std::min(std::clamp(wanted, kFewestForSpacing, kMostForSpacing),
                  std::max<std::size_t>(points - 1, 1));
}

double Neighbourhoods::log_weight(double squared_distance, double spacing, double other_spacing) {
  return -squared_distance / (2 * spacing * other_spacing);
}

Neighbourhoods::Neighbourhoods(const Matrix& points)
    : dimensions_(points.columns()),
      length_(std::min(kNeighbours, points.rows() - 1)),
      spacings_(points.rows()) {
  std::vector<Global> ids(size());
  std::iota(ids.begin(), ids.end(), 0);
  std::vector<Neighbour> nearest(size() * (length_ + 1));
  NeighbourIndex::build(points, ids, length_ + 1)->search(points, nearest);
  const std::size_t near = spacing_neighbours(size());
  for (std::size_t point = 0; point < size(); ++point) {
    for (const Neighbour& found : std::span(nearest).subspan(point * (length_ + 1), length_ + 1)) {
      if (found.id != ids[point] && links_.size() < (point + 1) * length_)
        links_.push_back({static_cast<Local>(found.id), found.squared_distance, 0});
    }
    double squares = 0;
    for (const Link& link : of(point).first(near)) squares += link.squared_distance;
    spacings_[point] = std::max(std::sqrt(squares / static_cast<double>(near)), kLeastSpacing);
  }
  for (std::size_t k = 0; k < links_.size(); ++k) {
    Link& link = links_[k];
    link.weight = std::exp(log_weight(link.squared_distance, spacings_[k / length_], spacings_[link.to]));
  }
}

double Neighbourhoods::intrinsic_dimension() const {
  const std::size_t near = length_ / 4;
  double growth = 0;
  for (std::size_t point = 0; point < size(); ++point) {
    const double inner = of(point)[near].squared_distance;
    growth += inner > 0 ? std::log(of(point).back().squared_distance / inner) / 2 : 0;
  }
  const double expected = digamma(static_cast<double>(length_)) - digamma(static_cast<double>(near + 1));
  return growth > 0 ? expected * static_cast<double>(size()) / growth : 1;
}

double Neighbourhoods::deviance() const {
  const auto p = static_cast<double>(dimensions_);
  std::vector<double> log_spacings(size());
  std::ranges::transform(spacings_, log_spacings.begin(), [](double spacing) { return std::log(spacing); });
  std::vector<double> terms(length_);
  double least = std::numeric_limits<double>::infinity();
  // The kernels' variance, as a multiple of s² / p, falls until the likelihood does.
  constexpr double kShrinkage = 0.7;
  constexpr int kMostSteps = 12;
  for (int step = 0;; ++step) {
    heed_stop();
    const double variance = 2 * std::pow(kShrinkage, step) / p;
    double deviance = 0;
    for (std::size_t point = 0; point < size(); ++point) {
      std::ranges::transform(of(point), terms.begin(), [&](const Link& link) {
        return -link.squared_distance / (2 * variance * spacings_[link.to] * spacings_[link.to]) -
               p * log_spacings[link.to];
      });
      // A point's own spacing bounds what it can cost, or a single outlier would set the kernels' width.
      const double floor = -p * log_spacings[point] - 1 / variance - 2;
      const double top = std::max(std::ranges::max(terms), floor);
      double sum = std::exp(floor - top);
      for (const double term : terms) sum += std::exp(term - top);
      deviance += p * std::log(2 * std::numbers::pi * variance) -
                  2 * (top + std::log(sum / static_cast<double>(size() - 1)));
    }
    if (!(deviance < least) || step == kMostSteps) return std::min(least, deviance);
    least = deviance;
  }
}

double Neighbourhoods::cut_share(const std::vector<Local>& labels) const {
  std::vector<std::size_t> sizes(std::ranges::max(labels) + 1);
  for (const Local label : labels) ++sizes[label];
  double cut = 0;
  double volume = 0;
  for (std::size_t point = 0; point < size(); ++point) {
    // A small cluster cannot hold more links than it has other points.
    for (const Link& link : of(point).first(std::min(length_, sizes[labels[point]] - 1))) {
      volume += link.weight;
      cut += labels[point] != labels[link.to] ? link.weight : 0;
    }
  }
  return volume > 0 ? cut / volume : 0;
}

double Neighbourhoods::normalised_cut(const std::vector<Local>& labels) const {
  std::vector<double> cuts(std::ranges::max(labels) + 1);
  std::vector<double> volumes(cuts.size());
  for (std::size_t point = 0; point < size(); ++point) {
    for (const Link& link : of(point)) {
      for (const Local label : {labels[point], labels[link.to]}) {
        volumes[label] += link.weight;
        cuts[label] += labels[point] != labels[link.to] ? link.weight : 0;
      }
    }
  }
  double sum = 0;
  for (std::size_t k = 0; k < cuts.size(); ++k) sum += volumes[k] > 0 ? cuts[k] / volumes[k] : 1;
  return sum / static_cast<double>(cuts.size());
}

std::vector<Local> Neighbourhoods::islands() const {
  // A link holds if it is at most twice as long as one end's third.
  const auto reach = [&](std::size_t point) {
    return 4 * of(point)[std::min<std::size_t>(2, length_ - 1)].squared_distance;
  };
  UnionFind sets(size());
  for (Local point = 0; point < size(); ++point) {
    sets.unite(point, of(point).front().to);
    for (const Link& link : of(point)) {
      if (link.squared_distance <= std::min(reach(point), reach(link.to))) sets.unite(point, link.to);
    }
  }
  std::vector<Local> roots;
  const Buffer<Local> labels = std::move(sets).number(roots);
  return {labels.begin(), labels.end()};
}

void Neighbourhoods::smooth(std::vector<Local>& labels) const {
  constexpr int kMostPasses = 10;
  std::vector<std::size_t> sizes(std::ranges::max(labels) + 1);
  for (const Local label : labels) ++sizes[label];
  const std::vector<std::size_t> first_sizes = sizes;
  std::vector<double> votes(sizes.size());
  bool moved = true;
  for (int pass = 0; pass < kMostPasses && std::exchange(moved, false); ++pass) {
    for (std::size_t point = 0; point < size(); ++point) {
      Local best = labels[point];
      for (const Link& link : of(point)) votes[labels[link.to]] += link.weight;
      for (const Link& link : of(point)) best = votes[labels[link.to]] > votes[best] ? labels[link.to] : best;
      for (const Link& link : of(point)) votes[labels[link.to]] = 0;
      if (best == labels[point] || 2 * (sizes[labels[point]] - 1) < first_sizes[labels[point]]) continue;
      --sizes[std::exchange(labels[point], best)];
      ++sizes[best];
      moved = true;
    }
  }
}

}  // namespace pairfuse
