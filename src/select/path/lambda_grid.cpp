#include "select/path/lambda_grid.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/cells.hpp"
#include "model/forms.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

constexpr double kLargestLambda = 1e250;
/// Of the mean weight. A lighter edge would fuse only far beyond the λ at which all else has.
constexpr double kNegligibleWeight = 1e-6;
/// The least first λ, as a share of the typical bound. Units without a finite estimate need the larger: below
/// it they only drift outward, where sweeps are slow and show nothing new.
constexpr double kLeastFirstShare = 1e-5;
constexpr double kLeastFirstShareWithDrift = 0.05;
/// A concave penalty starts this far below the λ at which it spans the data.
constexpr double kConcaveRange = 30;
/// A unit counts with at least this share of the mean curvature, or a flat one would seem to move without
/// limit.
constexpr double kLeastCurvatureShare = 0.1;
/// Units closer than this share of the spread are duplicates.
constexpr double kDuplicate = 1e-7;
/// The bound on the last λ grows as a power of the clusters' size: about the first in a sparse graph of a few
/// dimensions, and never more than the second. The guess counts as much as this growth in log size.
constexpr double kGuessedPower = 0.35;
constexpr double kLargestPower = 0.7;
constexpr double kWeightOfGuess = 0.1;
/// The bounds are from below, so the path aims this much beyond the typical one, and its last fit beyond the
/// largest.
constexpr double kTypicalMargin = 1.3;
constexpr double kLastMargin = 2;
/// The steps of at least so many fits together must multiply λ by the first, and those of at most so many may
/// multiply it by the second, so that an edge of little weight does not stretch them for all others.
constexpr std::pair kLeastSpan{2.0, 12};
constexpr std::pair kLargestSpan{1e6, 14};

/// A short path starts at this multiple of the typical bound of single units, where clusters hold dozens of
/// them. It ends √m times higher, since in the plane the net gradient of m units grows as m and their border
/// as √m.
constexpr double kShortStart = 4;

/// Round values read well, and rarely depend on how a sum was rounded.
double rounded(double value, int digits) {
  return plain_number(
             fmt::format("{:.{}e}", std::clamp(value, 1 / kLargestLambda, kLargestLambda), digits - 1))
      .value_or(value);
}

/// Enough that rounding takes only a part of a step by this ratio.
int digits_for(double ratio) {
  constexpr double kCoarseRatio = 1.2;
  constexpr double kFineRatio = 1.02;
  return ratio > kCoarseRatio ? 2 : ratio > kFineRatio ? 3 : 6;
}

}  // namespace

LambdaGrid::LambdaGrid(const Fusion& fusion, bool waits_for_all)
    : fusion_(fusion), loads_(fusion.model.units(), fusion.model.shape().p + 1) {
  const Model& model = fusion.model;
  Point fused = model.is_quadratic() ? Point(model.units(), model.shape()) : fusion.start();
  if (model.is_quadratic()) minimise(fusion.comm(), model, &fusion.connected, fused);
  with_form(model.shape(), [&](const auto& form) {
    for (std::size_t node = 0; node < model.units(); ++node) {
      node_gradient(form, fusion.expansion, node, fused.beta[node], fused.shared, loads_[node]);
      loads_[node][form.p] = std::max(form.mean(fusion.expansion.curvature(node)), fusion.least_curvature());
    }
  });
  const double weight = fusion.comm().sum(std::reduce(fusion.weights.begin(), fusion.weights.end())) /
                        static_cast<double>(fusion.comm().count(fusion.graph.edges()));
  if (!(weight > 0)) return;
  const auto is_negligible = [&](double own) { return own > 0 && own <= kNegligibleWeight * weight; };
  if (!waits_for_all && fusion.comm().any(std::ranges::any_of(fusion.weights, is_negligible)))
    least_weight_ = kNegligibleWeight * weight;
  // Such a penalty reaches only as far as a λ w, which must span the data.
  if (fusion.penalty.type->concave && can_fuse_all())
    concave_end_ = fusion.spread / (fusion.penalty.concavity * weight);
}

LambdaGrid::Bounds LambdaGrid::bounds_of_units() const {
  return bounds(components(fusion_.graph, [](std::size_t /*edge*/) { return false; }));
}

std::vector<double> LambdaGrid::short_path() const {
  const double typical = bounds_of_units().typical;
  const double first = typical > 0 ? std::max(kShortStart * typical, concave_end_ / kConcaveRange) : 1;
  const double span = std::sqrt(static_cast<double>(fusion_.graph.nodes().total()));
  std::vector<double> lambdas(kShortFits);
  for (int k = 0; k < kShortFits; ++k)
    lambdas[k] = rounded(first * std::pow(span, k / (kShortFits - 1.0)), 2);
  return lambdas;
}

bool LambdaGrid::can_fuse_all() const {
  const PenaltyType& penalty = *fusion_.penalty.type;
  return !penalty.concave || penalty.default_concavity.has_value();
}

bool LambdaGrid::is_end(const Partition& clusters) const {
  return clusters.count == fusion_.connected.count || (least_weight_ > 0 && !bounds(clusters).has_edges);
}

double LambdaGrid::first() const {
  const LocalGraph& graph = fusion_.graph;
  const Shape& shape = fusion_.model.shape();
  const Matrix estimates(graph.padded_nodes(), shape.stride(),
                         graph.with_ghosts(fusion_.shrunken().beta.values(), shape.stride()));
  // How far λ = 1 can move each node.
  std::vector<double> reach(graph.padded_nodes());
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    reach[graph.from()[edge]] += fusion_.weights[edge];
    reach[graph.to()[edge]] += fusion_.weights[edge];
  }
  for (std::size_t node = 0; node < graph.owned(); ++node)
    reach[node] /= std::max(loads_[node][shape.p], kLeastCurvatureShare * fusion_.mean_curvature);
  graph.halo().update(reach.data());
  // The typical edge's ends could meet at the ratio of these sums.
  std::array<double, 2> sums{};
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    const Local from = graph.from()[edge];
    const Local to = graph.to()[edge];
    const double weight = graph.share(edge) * fusion_.weights[edge];
    const double distance = std::sqrt(squared_distance(estimates[from], estimates[to], shape.p));
    // Edges between duplicates say nothing about the scale.
    if (distance < kDuplicate * fusion_.spread) continue;
    sums[0] += weight * distance;
    sums[1] += weight * (reach[from] + reach[to]);
  }
  fusion_.comm().sum(sums);
  const double typical = bounds_of_units().typical;
  if (!(typical > 0)) return 1;

  const bool runs_off =
      std::find(fusion_.runs_off.begin(), fusion_.runs_off.end(), true) != fusion_.runs_off.end();
  return rounded(
      std::max({std::min(sums[1] > 0 ? sums[0] / sums[1] : typical, typical) / 2,
                (fusion_.comm().any(runs_off) ? kLeastFirstShareWithDrift : kLeastFirstShare) * typical,
                concave_end_ / kConcaveRange}),
      2);
}

LambdaGrid::Bounds LambdaGrid::bounds(const Partition& clusters) const {
  const LocalGraph& graph = fusion_.graph;
  const std::size_t p = fusion_.model.shape().p;
  const std::size_t width = p + 3;  // A load, the weight of the edges that leave, and the number of parts.
  std::vector<double> sums(clusters.parts * width);
  for (std::size_t node = 0; node < graph.owned(); ++node)
    add_scaled(&sums[clusters.part_of[node] * width], 1, loads_[node], p + 1);
  const std::vector<Global> names = group_names(graph, clusters);
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    const Local from = graph.from()[edge];
    const Local to = graph.to()[edge];
    if (names[from] == names[to]) continue;
    sums[clusters.part_of[from] * width + p + 1] += fusion_.weights[edge];
    if (edge < graph.interior()) sums[clusters.part_of[to] * width + p + 1] += fusion_.weights[edge];
  }
  for (std::size_t part = 0; part < clusters.parts; ++part) sums[part * width + p + 2] = 1;
  clusters.groups.sum(sums, width);

  std::array<double, 2> weighted{};
  double largest = 0;
  bool has_edges = false;
  for (std::size_t part = 0; part < clusters.parts; ++part) {
    const double* sum = &sums[part * width];
    const double squares = dot(sum, sum, p);
    if (sum[p + 1] <= least_weight_) continue;
    has_edges = true;
    if (squares == 0) continue;
    const double load =
        fusion_.penalty.type->separable
            ? std::abs(*std::ranges::max_element(sum, sum + p, {}, [](double g) { return std::abs(g); }))
            : std::sqrt(squares);
    const double bound = std::min(load / sum[p + 1], kLargestLambda);
    const double cost = squares / sum[p] / sum[p + 2];
    weighted[0] += cost * std::log(bound);
    weighted[1] += cost;
    largest = std::max(largest, bound);
  }
  fusion_.comm().sum(weighted);
  has_edges = fusion_.comm().any(has_edges);
  // Where each component is made of duplicates, the gradients are rounding and say nothing about λ.
  if (!(weighted[1] > fusion_.least_noticed())) return {0, 0, has_edges};
  return {std::exp(weighted[0] / weighted[1]), fusion_.comm().max(largest), has_edges};
}

double LambdaGrid::next(const std::vector<PathFit>& fits, int left) {
  if (left == 1) return last(fits.back());
  const double lambda = fits.back().summary.lambda;
  const Partition& clusters = fits.back().estimate.clusters;
  const Partition& first_clusters = fits.front().estimate.clusters;
  const double typical = bounds(clusters).typical;
  // A resumed path is already past its first fit.
  if (!first_typical_) first_typical_ = fits.size() == 1 ? typical : bounds(first_clusters).typical;
  const auto count = static_cast<double>(clusters.count);
  // The bound's growth so far says how far it has yet to go.
  const double grown = std::log(static_cast<double>(first_clusters.count) / count);
  // The guess is lower in a dense graph.
  const auto nodes = static_cast<double>(fusion_.graph.nodes().total());
  const double degree = 2 * static_cast<double>(fusion_.graph.total_edges()) / nodes;
  const double guess = kGuessedPower * (1 - std::log(1 + degree) / std::log(1 + nodes));
  const double growth = typical > *first_typical_ ? std::log(typical / *first_typical_) : 0;
  const double power =
      std::min((growth + kWeightOfGuess * guess) / (std::max(grown, 0.0) + kWeightOfGuess), kLargestPower);
  const double end = std::max(
      kTypicalMargin * typical * std::pow(count / static_cast<double>(fusion_.connected.count), power),
      concave_end_);
  const double least_ratio = std::pow(kLeastSpan.first, 1.0 / std::max(left, kLeastSpan.second));

  const double ratio = std::clamp(std::pow(end / lambda, 1.0 / (left - 1)), least_ratio,
                                  std::pow(kLargestSpan.first, 1.0 / std::min(left, kLargestSpan.second)));
  return rounded(lambda * ratio, digits_for(ratio));
}

double LambdaGrid::last(const PathFit& fit) const {
  return rounded(
      kLastMargin * std::max({fit.summary.lambda, bounds(fit.estimate.clusters).largest, concave_end_}), 2);
}

}  // namespace pairfuse
