#pragma once

#include <vector>

#include "pairfuse/problem.hpp"

namespace pairfuse {

/// A unit's weighted mean over its rows, NaN where it has no value. Returns the weight of the rows that have
/// any value.
double unit_mean(const Rows& rows, std::size_t unit, double* mean);

/// The units that the search sees, in the data's units.
struct PointSample {
  [[nodiscard]] std::size_t size() const { return values.rows(); }

  Matrix values;
  std::vector<double> weights;
  std::vector<double> noise;  ///< Per column, the variance within units of a row of weight 1, or 0.
};

/// Fills missing cells from the points that are nearest in the other columns.
class Donors {
 public:
  /// `factors` put the columns on one scale. The donors may have missing cells themselves.
  Donors(const Matrix& donors, const double* factors) : donors_(donors), factors_(factors) {}

  /// `count` completions of the point: from its nearest donor, its second nearest and so on. Only `most`
  /// donors are looked at, from `first` on and round.
  [[nodiscard]] Matrix complete(const double* point, std::size_t count, std::size_t first,
                                std::size_t most) const;

 private:
  const Matrix& donors_;
  const double* factors_;
};

/// The values with no missing cell, and with rounded values spread evenly over the intervals that they stand
/// for, so that ties are not points of infinite density.
Matrix continuous_values(const Matrix& values, std::uint64_t seed);

}  // namespace pairfuse
