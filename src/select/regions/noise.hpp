#pragma once

#include <string>
#include <vector>

#include "select/regions/predecessors.hpp"

namespace pairfuse {

/// How far each unit lies from its region: a row per node, whose squares add up to its deviance.
struct Residuals {
  Matrix values;
  Matrix information;  ///< On each value; 0 where the unit has none.
  double rest = 0;     ///< The deviance that no value holds, over all ranks.
  /// The values may vary more than the model allows. Yes-or-no answers, for one, cannot.
  bool is_overdispersed = true;
};

/// The variance of a residual with information h is constant + slope · h. The slope is that of a unit effect.
struct ColumnNoise {
  [[nodiscard]] double variance(double information) const { return constant + slope * information; }

  double constant = 1;
  double slope = 0;
  double typical = 1;      ///< The mean variance.
  double correlation = 0;  ///< Between neighbours.
  double innovation = 1;   ///< The share of the variance that neighbours do not predict.
  double inflation = 1;    ///< The variance of a long mean, over that for independent units.
};

/// The model of what regions leave unexplained (docs/regions.md).
struct Noise {
  [[nodiscard]] bool has_tails() const { return freedom > 0; }
  [[nodiscard]] bool has_trend() const { return !trend.empty(); }
  [[nodiscard]] bool has_unit_effect() const { return mean(&ColumnNoise::slope) > 0; }
  [[nodiscard]] bool is_dependent() const { return mean(&ColumnNoise::correlation) > 0; }
  /// True if both give about the same weighted records, but for a common factor.
  [[nodiscard]] bool is_like(const Noise& other) const;
  /// The mean over the columns.
  [[nodiscard]] double mean(double ColumnNoise::*field) const;
  /// The variance that matters to the mean of many units, in units of that of the innovations.
  [[nodiscard]] double long_run_variance() const {
    return mean(&ColumnNoise::inflation) / mean(&ColumnNoise::innovation);
  }
  [[nodiscard]] std::string describe() const;

  std::vector<ColumnNoise> columns;
  std::vector<double> trend;    ///< Per column, the slope along a chain; empty for none.
  Matrix whitener;              ///< Takes out the correlation between columns; empty for none.
  double freedom = 0;           ///< Of Student's distribution; 0 for the normal.
  double scale = 1;             ///< Its squared scale, in units of the variances.
  std::vector<double> weights;  ///< Per node, lower in the tails; empty for the normal.
  std::vector<float> squares;   ///< Per node, the mean square of its innovations.
  bool is_random_walk = false;  ///< The correlations may then be as near to 1 as the series is long.
  double deviance = 0;          ///< −2 log L, with the cost of the parameters above.
};

/// Collective. Adds up structs whose members are all doubles.
template <class Sums>
void sum_over_ranks(const Communicator& comm, std::vector<Sums>& sums) {
  comm.sum(std::span(reinterpret_cast<double*>(sums.data()), sums.size() * sizeof(Sums) / sizeof(double)));
}

/// What residuals are the residuals of. The vectors are per node.
struct NoiseProblem {
  const RegionProblem& regions;
  const Predecessors& predecessors;
  const std::vector<Local>& labels;
  std::size_t count;                           ///< Of the regions.
  const std::vector<double>& weights;          ///< Student's, from an earlier fit, or empty.
  const std::vector<double>& local_variances;  ///< May be empty.
};

/// Collective. Fits each term in turn, and keeps those that lower the criterion.
Noise fit_noise(const NoiseProblem& problem, Residuals residuals);

}  // namespace pairfuse
