#pragma once

#include <span>
#include <vector>

#include "select/regions/noise.hpp"

/// The fits of single terms of the noise, from sums over the units. Nothing here communicates. `cost` is what
/// the criterion charges for a parameter.
namespace pairfuse {

/// Over the residuals of a column that have about the same information.
struct VarianceSums {
  double count, information, weight, squares;
};

/// Sets `constant`, `slope` and `typical`, and returns the cost of those that were used. `least` is the
/// model's own variance, or 0.
double fit_variance(std::span<const VarianceSums> bins, double least, double cost, ColumnNoise& column);

/// Over the residuals e of a column whose units have the same number of predecessors, with s the sum of
/// theirs.
struct DependenceSums {
  double count, weight, ee, es, ss;
};

/// The best prediction of a residual from n others that are all equally correlated.
struct Conditional {
  Conditional(double correlation, double n)
      : slope(n > 0 ? correlation / (1 + (n - 1) * correlation) : 0), variance(1 - n * correlation * slope) {}

  double slope;  ///< On their sum.
  double variance;
};

/// Sets `correlation`, `innovation` and `inflation`. Entry n of `sums` is for n predecessors. Returns the
/// factor on the conditional variances under which innovations have the mean square of the residuals.
double fit_dependence(std::span<const DependenceSums> sums, double most, double cost, ColumnNoise& column);

/// Over the units whose innovations have about the same sum of squares.
struct TailSums {
  double count, values, squares;
};

/// Sets `freedom` and `scale`, and returns −2 log L with the cost. Entry r of `by_values` counts the units
/// with r values. The scale is at least `least`.
double fit_tails(std::span<const TailSums> bins, std::span<const double> by_values, double least, double cost,
                 Noise& noise);

}  // namespace pairfuse
