#pragma once

#include <array>
#include <vector>

#include "parallel/communicator.hpp"

/// Bases for a curve in one covariate, without the constant. Both agree with R's.
namespace pairfuse {

/// Collective. Whether all ranks' values have at least this many distinct ones.
bool has_distinct(const Communicator& comm, const std::vector<double>& values, std::size_t count);

/// Polynomials that are orthonormal over the fit's rows, as from R's `poly`. From p₀ = 1 / norms[0],
/// norms[k + 1] · pₖ₊₁(x) = (x − centres[k]) · pₖ(x) − norms[k] · pₖ₋₁(x).
struct Polynomials {
  /// Collective. There must be more distinct values than the degree.
  static Polynomials fit(const Communicator& comm, const std::vector<double>& values, std::size_t degree);

  /// Writes p₁(x), p₂(x), ….
  void operator()(double x, double* out) const;

  std::vector<double> centres;
  std::vector<double> norms;
};

/// Collective. The least value, the greatest, and between them the quantiles at k / `pieces`. Where ties make
/// two of those equal, the quantiles of the distinct values serve. There must be more of those than pieces.
std::vector<double> quantile_knots(const Communicator& comm, const std::vector<double>& values,
                                   std::size_t pieces);

/// Cubic splines that are linear beyond the outer knots, as from R's `ns`: one fewer than there are knots.
class NaturalSplines {
 public:
  /// The knots must rise.
  explicit NaturalSplines(const std::vector<double>& knots);

  void operator()(double x, double* out) const;

 private:
  /// The four B-splines that may not be zero at x. Returns the number of the first.
  std::size_t b_splines(double x, std::array<double, 4>& values) const;

  std::vector<double> knots_;                 // With the outer ones four times.
  std::vector<std::vector<double>> weights_;  // For each B-spline, its part in each natural spline.
};

}  // namespace pairfuse
