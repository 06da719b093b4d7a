#include "select/regions/jitter.hpp"

#include <cmath>
#include <numeric>

#include "base/log_bins.hpp"

namespace pairfuse {
namespace {

using Bins = LogBins<1, 128>;

/// `counts` and `sums` are those of the differences between neighbours, by bin, with the ties in the first.
double rounding_width(const double* counts, const double* sums) {
  const double unequal = std::reduce(counts + 1, counts + Bins::kCount);
  if (unequal == 0) return 1;
  const auto quantile = [&](double level) {
    std::size_t bin = 1;
    for (double below = counts[1]; below <= level * unequal; below += counts[bin]) ++bin;
    return sums[bin] / counts[bin];
  };
  // On a lattice, one step is about twice as common as a tie. If nearly all are ties, the least step counts.
  const double ties = counts[0] / (counts[0] + unequal);
  // Even without ties, a fit that is exact must not be scored by its rounding errors.
  constexpr double kLeastShareOfMedian = 1e-4;
  return std::max(ties > 0 ? quantile(ties * (1 - ties)) : 0, kLeastShareOfMedian * quantile(0.5));
}

}  // namespace

Matrix jitter(const RegionProblem& problem, const Predecessors& predecessors, const Residuals& pooled) {
  constexpr double kTie = 1e-11;
  const std::size_t p = pooled.values.columns();
  const std::size_t nodes = pooled.values.rows();
  std::vector<double> values = pooled.values.values();
  for (std::size_t at = 0; at < values.size(); ++at) values[at] /= std::sqrt(pooled.information.values()[at]);
  values = problem.graph.with_ghosts(std::move(values), p);
  Matrix bins(2 * p, Bins::kCount);
  for (std::size_t node = 0; node < nodes; ++node) {
    for (const Local other : predecessors[node]) {
      for (std::size_t k = 0; k < p; ++k) {
        const double apart = std::abs(values[node * p + k] - values[other * p + k]);
        if (std::isnan(apart)) continue;
        const std::size_t bin = apart <= kTie * std::abs(values[node * p + k]) ? 0 : Bins::of(apart);
        bins[2 * k][bin] += 1;
        bins[2 * k + 1][bin] += apart;
      }
    }
  }
  problem.comm().sum(bins.values());
  std::vector<double> widths(p);
  for (std::size_t k = 0; k < p; ++k) widths[k] = rounding_width(bins[2 * k], bins[2 * k + 1]);
  Matrix draws(nodes, p);
  for (std::size_t node = 0; node < nodes; ++node) {
    Random random(0, problem.places[node]);
    for (std::size_t k = 0; k < p; ++k)
      draws[node][k] = (random.uniform() - 0.5) * widths[k] * std::sqrt(pooled.information[node][k]);
  }
  return draws;
}

}  // namespace pairfuse
