#include "select/shapes/point_classifier.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "select/shapes/neighbourhoods.hpp"
#include "select/shapes/point_sample.hpp"

namespace pairfuse {
namespace {

/// A point with missing cells gets the mean of the probabilities of so many completions.
constexpr std::size_t kCompletions = 8;
/// Where points lie this much farther apart than is usual in their cluster, background is as likely as not.
/// In the plane, that is a ninth of the density.
constexpr double kBackgroundSpacing = 3;
/// The odds of background rise with this power of the spacing, from 1 in 700 at the usual one.
constexpr double kBackgroundPower = 6;
constexpr double kNegligible = 1e-12;

void add_to(Placement& placement, Local cluster, double probability) {
  if (!(probability >= kNegligible)) return;
  const auto found = std::ranges::find(placement.clusters, cluster, &std::pair<double, Local>::second);
  if (found == placement.clusters.end()) {
    placement.clusters.emplace_back(probability, cluster);
  } else {
    found->first += probability;
  }
}

}  // namespace

PointClassifier::PointClassifier(const PointModel& model)
    : model_(model), donor_scales_(column_scales(model.donors, true)) {
  if (model.ellipses) return;
  const Shapes& shapes = model.shapes;
  std::vector<Global> ids(shapes.labels.size());
  std::iota(ids.begin(), ids.end(), 0);
  index_ = NeighbourIndex::build(shapes.points, ids, Neighbourhoods::spacing_neighbours(ids.size()));
  std::vector<std::vector<double>> spacings(model.shares.size());
  for (std::size_t point = 0; point < ids.size(); ++point)
    spacings[shapes.labels[point]].push_back(shapes.spacings[point]);
  for (std::vector<double>& own : spacings) {
    std::ranges::sort(own);
    median_spacings_.push_back(own.empty() ? 0 : own[own.size() / 2]);
  }
}

void PointClassifier::add_by_ellipses(const double* embedded, double weight, double share,
                                      Placement& placement) const {
  const Ellipses& ellipses = model_.ellipses.value();
  std::vector<Membership> members;
  ellipses.list_nearby(embedded, members);
  const auto [log_density, background] =
      ellipses.evaluate(embedded, model_.typical_weight > 0 ? model_.typical_weight / weight : 1, members);
  const double shortfall = std::exp(std::min(log_density - std::log(ellipses.least_density), 0.0));
  placement.background += share * std::max(background, 1 - shortfall);
  for (const Membership& member : members) add_to(placement, member.cluster, share * member.probability);
}

void PointClassifier::add_by_neighbours(std::span<const Neighbour> nearest, double share,
                                        Placement& placement) const {
  const Shapes& shapes = model_.shapes;
  double squares = 0;
  for (const Neighbour& neighbour : nearest) squares += neighbour.squared_distance;
  if (!std::isfinite(squares)) return;
  const double spacing =
      std::max(std::sqrt(squares / static_cast<double>(nearest.size())), Neighbourhoods::kLeastSpacing);
  std::vector<double> votes;
  for (const Neighbour& neighbour : nearest)
    votes.push_back(
        Neighbourhoods::log_weight(neighbour.squared_distance, spacing, shapes.spacings[neighbour.id]));
  const double top = std::ranges::max(votes);
  double total = 0;
  for (double& vote : votes) total += vote = std::exp(vote - top);
  double usual = 0;
  for (std::size_t k = 0; k < votes.size(); ++k) {
    add_to(placement, shapes.labels[nearest[k].id], share * votes[k] / total);
    usual += votes[k] / total * median_spacings_[shapes.labels[nearest[k].id]];
  }
  placement.background += share / (1 + std::pow(kBackgroundSpacing * usual / spacing, kBackgroundPower));
}

std::vector<Placement> PointClassifier::classify(const Matrix& points,
                                                 const std::vector<double>& weights) const {
  const Donors donors(model_.donors, donor_scales_[1]);
  const std::size_t p = model_.embedding.dimensions();
  std::vector<double> embedded;
  // Of each embedded row: its point, and its share of it.
  std::vector<std::pair<std::size_t, double>> origins;
  const auto embed = [&](const double* values, std::size_t point, std::size_t count) {
    embedded.resize(embedded.size() + p);
    model_.embedding.apply(values, &embedded[embedded.size() - p]);
    origins.emplace_back(point, 1 / static_cast<double>(count));
  };
  std::vector<Placement> placements(points.rows());
  for (std::size_t point = 0; point < points.rows(); ++point) {
    if (weights[point] == 0) {
      const double total = std::accumulate(model_.shares.begin(), model_.shares.end(), 0.0);
      for (Local cluster = 0; cluster < model_.shares.size(); ++cluster)
        placements[point].clusters.emplace_back(model_.shares[cluster] / total, cluster);
    } else if (std::none_of(points[point], points[point + 1],
                            [](double value) { return std::isnan(value); })) {
      embed(points[point], point, 1);
    } else {
      const Matrix completions = donors.complete(points[point], kCompletions, 0, model_.donors.rows());
      for (std::size_t k = 0; k < completions.rows(); ++k) embed(completions[k], point, completions.rows());
    }
  }

  const Matrix queries(origins.size(), p, std::move(embedded));
  const std::size_t length = index_ ? Neighbourhoods::spacing_neighbours(model_.shapes.labels.size()) : 0;
  std::vector<Neighbour> nearest(queries.rows() * length);
  if (!nearest.empty()) index_->search(queries, nearest);
  for (std::size_t row = 0; row < queries.rows(); ++row) {
    const auto [point, share] = origins[row];
    index_ ? add_by_neighbours(std::span(nearest).subspan(row * length, length), share, placements[point])
           : add_by_ellipses(queries[row], weights[point], share, placements[point]);
  }
  for (Placement& placement : placements) {
    // A point so far out that its squares overflow is background, of the first cluster.
    if (placement.clusters.empty()) placement = {{{1, 0}}, 1};
    placement.background = std::min(placement.background, 1 - kNegligible);
    std::ranges::stable_sort(placement.clusters, std::greater<>(), &std::pair<double, Local>::first);
  }
  return placements;
}

}  // namespace pairfuse
