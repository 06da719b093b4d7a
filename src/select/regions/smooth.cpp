#include "select/regions/smooth.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "base/log_bins.hpp"
#include "base/random.hpp"
#include "model/forms.hpp"
#include "select/regions/records.hpp"
#include "solver/estimates.hpp"
#include "solver/solver.hpp"

namespace pairfuse {
namespace {

/// Collective.
std::vector<PathFit> solve_at(const Fusion& fusion, Options options, std::vector<double> lambdas) {
  options.lambdas = std::move(lambdas);
  options.progress = nullptr;
  options.trace = false;
  Monitor monitor(fusion.comm(), options);
  Path path;
  solve_path(fusion, *find_method(monitor.options().method).make(fusion, monitor), monitor, nullptr, path);
  return std::move(path.fits);
}

/// Collective. Per node and ghost, the standardised residuals of a quadratic model; NaN where it has none.
std::vector<double> residuals_of(const Fusion& fusion, const Grouped& estimate) {
  const RecordForm records(fusion.model.shape());
  const std::size_t p = records.shape().p;
  Matrix residuals(fusion.model.units(), p);
  std::vector<double> gradient(p);
  std::vector<double> pivots(p);
  with_form(records.shape(), [&](const auto& form) {
    for (std::size_t node = 0; node < residuals.rows(); ++node) {
      node_gradient(form, fusion.expansion, node, estimate.coefficients[estimate.clusters.part_of[node]],
                    estimate.shared, gradient.data());
      records.standardise(fusion.expansion.curvature(node), gradient.data(), residuals[node], pivots.data());
      for (std::size_t k = 0; k < p; ++k) {
        if (pivots[k] == 0 || (fusion.model.has_ridge() && static_cast<double>(k) >= fusion.model.rank(node)))
          residuals[node][k] = std::nan("");
      }
    }
  });
  return fusion.graph.with_ghosts(std::move(residuals.values()), p);
}

/// Collective. The nodes where the data are flattest: those inside the largest clusters, which hold a fifth
/// of all.
std::vector<bool> flat_nodes(const LocalGraph& graph, const Partition& clusters) {
  using Bins = LogBins<1, 64>;
  const std::vector<double> sizes = take_rows(group_sizes(clusters), clusters.part_of);
  std::vector<Global> counts(Bins::kCount);
  for (const double size : sizes) ++counts[Bins::of(size)];
  graph.comm().sum(counts);
  std::size_t least = counts.size();
  constexpr Global kNodesPerFlatNode = 5;
  for (Global held = 0; kNodesPerFlatNode * held < graph.nodes().total();) held += counts[--least];
  std::vector<bool> is_flat(graph.padded_nodes());
  for (std::size_t node = 0; node < sizes.size(); ++node) is_flat[node] = Bins::of(sizes[node]) >= least;
  const std::vector<Global> names = group_names(graph, clusters);
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    if (names[graph.from()[edge]] != names[graph.to()[edge]])
      is_flat[graph.from()[edge]] = is_flat[graph.to()[edge]] = false;
  }
  return is_flat;
}

/// Collective. The variance that the distances of a fit's flat nodes from their neighbours' mean imply, or 0.
double flat_variance(const Fusion& fusion, const Grouped& flat) {
  const LocalGraph& graph = fusion.graph;
  const std::size_t p = fusion.model.shape().p;
  const std::vector<bool> is_flat = flat_nodes(graph, flat.clusters);
  const std::vector<double> residuals = residuals_of(fusion, flat);
  std::vector<double> sums(residuals.size());
  std::vector<double> counts(residuals.size());
  for (std::size_t edge = 0; edge < graph.edges(); ++edge) {
    const std::array ends{graph.from()[edge] * p, graph.to()[edge] * p};
    for (std::size_t k = 0; k < 2 * p; ++k) {
      const double other = residuals[ends[1 - k % 2] + k / 2];
      if (!std::isnan(other)) sums[ends[k % 2] + k / 2] += other, counts[ends[k % 2] + k / 2] += 1;
    }
  }
  std::array<double, 2> totals{};
  for (std::size_t at = 0; at < graph.owned() * p; ++at) {
    if (!is_flat[at / p] || counts[at] == 0 || std::isnan(residuals[at])) continue;
    totals[0] += std::abs(residuals[at] - sums[at] / counts[at]) / std::sqrt(1 + 1 / counts[at]);
    totals[1] += 1;
  }
  fusion.comm().sum(totals);
  return totals[1] > 0 ? std::numbers::pi / 2 * std::pow(totals[0] / totals[1], 2) : 0;
}

/// Collective. The variance of the noise. Edges and texture would inflate it, so it is taken where the data
/// are flat, in the first fit whose λ is large enough to fuse noise of any usual size.
double noise_variance(const Fusion& fusion, const std::vector<PathFit>& path) {
  constexpr double kDeviations = 4.5;
  const double weighted_degree =
      2 * fusion.comm().sum(std::reduce(fusion.weights.begin(), fusion.weights.end())) /
      static_cast<double>(fusion.comm().count(fusion.graph.edges())) *
      static_cast<double>(fusion.graph.total_edges()) / static_cast<double>(fusion.graph.nodes().total());
  const double overall = flat_variance(fusion, {fusion.connected, fusion.pooled(), fusion.model.shape()});
  const double curvature = fusion.mean_curvature * static_cast<double>(fusion.model.shape().p);
  for (const PathFit& fit : path) {
    const double fused_variance = std::pow(fit.summary.lambda * weighted_degree / kDeviations, 2) / curvature;
    // Small clusters hold the units that happen to be alike, and would show hardly any noise.
    if (fit.estimate.clusters.count * 2 > fusion.graph.nodes().total() && fused_variance < overall) continue;
    if (const double variance = flat_variance(fusion, fit.estimate);
        variance > 0 && variance < fused_variance)
      return variance;
  }
  return overall;
}

/// Collective. The degrees of freedom of each fit of means, measured by how it follows a small seeded change
/// of the data. A count of clusters overstates them where vectors are drawn together.
std::vector<double> measured_freedom(const SelectionProblem& problem, const ModelSettings& settings,
                                     std::span<const PathFit> fits, double variance) {
  // Small beside the noise, and large beside the solver's error.
  constexpr double kShareOfNoise = 0.1;
  const Fusion& fusion = problem.fusion;
  const std::size_t p = problem.shape().p;
  const double size = kShareOfNoise * std::sqrt(variance / problem.scorer.sums().weights * problem.units());
  Rows rows = problem.rows;
  Matrix signs(rows.units(), p);
  for (std::size_t node = 0; node < signs.rows(); ++node) {
    Random random(problem.options.seed, problem.unit_of_node[node]);
    for (std::size_t k = 0; k < p; ++k) signs[node][k] = random.uniform() < 0.5 ? -1 : 1;
    for (std::size_t row = rows.first(node); row < rows.first(node + 1); ++row)
      add_scaled(rows.y[row], size, signs[node], p);
  }
  const std::unique_ptr<Model> model = problem.type.make(rows, settings);
  const Fusion changed(fusion.graph, fusion.weights, *model, fusion.penalty,
                       own_fits(problem.comm(), fusion.graph.nodes(), *model));
  std::vector<double> lambdas;
  for (const PathFit& fit : fits) lambdas.push_back(fit.summary.lambda);
  std::vector<double> freedom;
  for (const PathFit& moved : solve_at(changed, problem.options, lambdas)) {
    const Grouped& before = fits[freedom.size()].estimate;
    double& sum = freedom.emplace_back();
    for (std::size_t node = 0; node < signs.rows(); ++node) {
      sum += (dot(signs[node], moved.estimate.coefficients[moved.estimate.clusters.part_of[node]], p) -
              dot(signs[node], before.coefficients[before.clusters.part_of[node]], p)) /
             size;
    }
  }
  problem.comm().sum(freedom);
  return freedom;
}

/// The λ at the bottom of the parabola in log λ through three fits, of which the middle one is the best.
double vertex(const PathFit* fits, const ScoredModel* scores) {
  const double below = std::log(fits[1].summary.lambda / fits[0].summary.lambda);
  const double above = std::log(fits[2].summary.lambda / fits[1].summary.lambda);
  const double left = above * (scores[0].criterion - scores[1].criterion);
  const double right = below * (scores[2].criterion - scores[1].criterion);
  const double lambda =
      fits[1].summary.lambda * std::exp((above * left - below * right) / (2 * (left + right)));
  // To three significant digits.
  const double grain = std::pow(10, std::floor(std::log10(lambda)) - 2);
  return std::round(lambda / grain) * grain;
}

}  // namespace

Choice choose_smooth(const SelectionProblem& problem, const ModelSettings& settings,
                     std::vector<PathFit>& path) {
  const Fusion& fusion = problem.fusion;
  const double variance =
      problem.scorer.variance() > 0 ? problem.scorer.variance() : noise_variance(fusion, path);
  const auto scored = [&](const PathFit& fit, double freedom) {
    const double deviance = 2 * problem.comm().sum(fusion.model.loss(fit.estimate.on_nodes(problem.shape())));
    return ScoredModel{fit.estimate.clusters.count, fmt::format("λ = {:g}", fit.summary.lambda),
                       (deviance + 2 * variance * freedom) / problem.units()};
  };
  std::vector<ScoredModel> scores;
  scores.reserve(path.size());
  for (const PathFit& fit : path) scores.push_back(scored(fit, static_cast<double>(fit.free_values)));
  const auto best = [&] {
    return static_cast<std::size_t>(std::ranges::min_element(scores, {}, &ScoredModel::criterion) -
                                    scores.begin());
  };
  const bool is_measured = problem.type.outcome == Outcome::values && problem.shape().p > 1 &&
                           !fusion.penalty.type->separable && variance > 0;
  const auto rescore = [&](std::size_t first, std::size_t end) {
    for (const double freedom : measured_freedom(problem, settings, {&path[first], end - first}, variance))
      scores[first] = scored(path[first], freedom), ++first;
  };
  // The count errs most on fine fits, so the best lies below that by the count.
  if (is_measured) rescore(0, std::min(best() + 2, path.size()));

  const auto add_fit = [&](std::size_t at, double lambda) {
    const auto place = static_cast<std::ptrdiff_t>(at);
    path.insert(path.begin() + place, std::move(solve_at(fusion, problem.options, {lambda}).front()));
    scores.insert(scores.begin() + place, scored(path[at], static_cast<double>(path[at].free_values)));
    if (is_measured) rescore(at, at + 1);
  };
  // Below a sixteenth of the path's first λ, a fit is as good as the data themselves.
  constexpr int kMostHalvings = 4;
  const bool may_add = problem.options.lambdas.empty();
  for (int count = 0; may_add && count < kMostHalvings && best() == 0; ++count)
    add_fit(0, path[0].summary.lambda / 2);
  if (const std::size_t middle = best(); may_add && middle > 0 && middle + 1 < path.size()) {
    const double lambda = vertex(&path[middle - 1], &scores[middle - 1]);
    const double step = std::log(lambda / path[middle].summary.lambda);
    constexpr double kWorthAFit = 0.03;
    if (std::abs(step) > kWorthAFit) add_fit(middle + (step > 0 ? 1 : 0), lambda);
  }
  const std::size_t chosen = best();
  Choice choice{path[chosen].estimate, chosen, false};
  choice.is_penalised = true;
  if (problem.scorer.variance() == 0) {
    choice.notes.emplace_back(
        "The noise was taken to be independent, and as large everywhere as in the flattest fifth of the "
        "data. "
        "If it is correlated or uneven, this fit keeps some of it: try a larger --lambda.");
  }
  scores[chosen].chosen = true;
  std::ranges::sort(scores, {},
                    [](const ScoredModel& score) { return std::pair(score.clusters, score.criterion); });
  choice.evidence.criterion = "prediction error";
  choice.evidence.candidates = std::move(scores);
  return choice;
}

}  // namespace pairfuse
