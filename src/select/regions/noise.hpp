#pragma once

#include <string>
#include <vector>

#include "select/regions/region_problem.hpp"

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
  [[nodiscard]] bool has_unit_effect() const;
  /// True if both give the units and the columns about the same relative weights.
  [[nodiscard]] bool is_like(const Noise& other) const;
  /// The mean over the columns.
  [[nodiscard]] double mean(double ColumnNoise::*field) const;
  /// The variance that matters to the mean of many units, in units of that of the innovations.
  [[nodiscard]] double long_run_variance() const {
    return mean(&ColumnNoise::inflation) / mean(&ColumnNoise::innovation);
  }
  [[nodiscard]] std::string describe() const;

  std::vector<ColumnNoise> columns;
  Matrix whitener;              ///< Takes out the correlation between columns; empty for none.
  double freedom = 0;           ///< Of Student's distribution; 0 for the normal.
  double scale = 1;             ///< Its squared scale, in units of the variances.
  std::vector<double> weights;  ///< Per node, lower in the tails; empty for the normal.
  std::vector<float> squares;   ///< Per node, the mean square of its innovations.
  double deviance = 0;          ///< −2 log L, with the cost of the parameters above.
};

/// Each node's neighbours with lower places. A residual is predicted from theirs, which makes a likelihood
/// without a determinant, and on a chain that of an AR(1) series.
class Predecessors {
 public:
  explicit Predecessors(const RegionProblem& problem);

  std::span<const Local> operator[](std::size_t node) const {
    return {nodes_.data() + starts_[node], nodes_.data() + starts_[node + 1]};
  }
  [[nodiscard]] std::size_t most() const { return most_; }

 private:
  std::vector<Local> starts_;
  std::vector<Local> nodes_;
  std::size_t most_;
};

/// Collective. Fits each term in turn, and keeps those that lower the criterion. `weights` are those of an
/// earlier fit, or empty. `labels` are the nodes' regions, of which there are `regions`.
Noise fit_noise(const RegionProblem& problem, const Predecessors& predecessors, Residuals residuals,
                const std::vector<double>& weights, const std::vector<Local>& labels, std::size_t regions);

}  // namespace pairfuse
