#include "select/regions/trend.hpp"

#include <cmath>

#include "base/rows.hpp"

namespace pairfuse {
namespace {

/// Weighted sums over the units of a segment, of their places t and their residuals e.
struct LineSums {
  [[nodiscard]] double mean_place() const { return weight > 0 ? t / weight : 0; }

  double weight, t, tt, e, et, ee, count;
};

}  // namespace

std::optional<Trend> fit_trend(const NoiseProblem& problem, const Residuals& residuals, double cost) {
  const RegionProblem& regions = problem.regions;
  const std::size_t p = residuals.values.columns();
  // Least squares overstate what a line gains on yes-or-no answers and small counts.
  if (!regions.may_have_trend || !residuals.is_overdispersed) return std::nullopt;
  const auto place = [&](std::size_t node) { return static_cast<double>(regions.places[node]); };
  std::vector<LineSums> sums(problem.count * p);
  for (std::size_t node = 0; node < problem.labels.size(); ++node) {
    const double weight = value_or(problem.weights, node, 1) / value_or(problem.local_variances, node, 1);
    for (std::size_t k = 0; k < p; ++k) {
      const double information = residuals.information[node][k];
      const double value = residuals.values[node][k];
      const double score = weight * std::sqrt(information) * value;
      LineSums& sum = sums[problem.labels[node] * p + k];
      sum.weight += weight * information;
      sum.t += weight * information * place(node);
      sum.tt += weight * information * place(node) * place(node);
      sum.e += score;
      sum.et += score * place(node);
      sum.ee += weight * value * value;
      sum.count += information > 0 ? 1 : 0;
    }
  }
  sum_over_ranks(regions.comm(), sums);

  std::vector<double> slopes(p);
  double gain = 0;
  for (std::size_t k = 0; k < p; ++k) {
    LineSums within{};
    for (std::size_t at = k; at < sums.size(); at += p) {
      within.tt += sums[at].tt - sums[at].mean_place() * sums[at].t;
      within.et += sums[at].et - sums[at].mean_place() * sums[at].e;
      within.ee += sums[at].ee;
      within.count += sums[at].count;
    }
    if (!(within.tt > 0 && within.ee > 0)) continue;
    slopes[k] = within.et / within.tt;
    gain -= within.count * std::log1p(-std::min(slopes[k] * within.et / within.ee, 1.0));
  }
  if (!(gain > cost)) return std::nullopt;

  Trend trend{slopes, residuals};
  for (std::size_t node = 0; node < problem.labels.size(); ++node) {
    for (std::size_t k = 0; k < p; ++k) {
      trend.residuals.values[node][k] -= std::sqrt(residuals.information[node][k]) * slopes[k] *
                                         (place(node) - sums[problem.labels[node] * p + k].mean_place());
    }
  }
  return trend;
}

}  // namespace pairfuse
