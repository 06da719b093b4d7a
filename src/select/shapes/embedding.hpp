#pragma once

#include <optional>
#include <vector>

#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// The values of a column that are not missing.
std::vector<double> observed_column(const Matrix& points, std::size_t column);

/// Two rows: each column's centre, and the inverse of its own spread if `standardise`, or else of the
/// largest. A constant column has 0 there.
Matrix column_scales(const Matrix& points, bool standardise);

/// A map from the data's columns to the coordinates in which clusters are sought.
struct Embedding {
  /// With more columns than this, distances are mostly noise and covariances too many to estimate, so the
  /// leading principal components take their place.
  static constexpr std::size_t kMostDimensions = 20;

  /// The points must be whole. Columns that are constant, or follow from others, are left out.
  static Embedding fit(const Matrix& points, bool standardise);

  /// The same, followed by the linear map that leaves the `embedded` points uncorrelated, with the
  /// variance 1. Unset unless a coordinate is nearly a combination of the others.
  [[nodiscard]] std::optional<Embedding> sphered(const Matrix& embedded) const;
  /// The same, followed by a shifted logarithm of each coordinate that is skewed among the `embedded` points.
  [[nodiscard]] Embedding with_logarithms(const Matrix& embedded) const;
  [[nodiscard]] std::size_t logarithms() const;
  [[nodiscard]] bool is_sphered() const { return log_determinant != 0; }
  /// True if the columns have one scale.
  [[nodiscard]] bool is_isotropic() const;
  /// Those of the coordinates near the centre, for independent columns with these.
  [[nodiscard]] std::vector<double> variances(const std::vector<double>& of_columns) const;

  [[nodiscard]] std::size_t dimensions() const { return axes.rows() > 0 ? axes.rows() : columns.columns(); }
  /// True if the coordinates are principal components.
  [[nodiscard]] bool is_projection() const { return varying_columns() > kMostDimensions; }
  [[nodiscard]] std::size_t varying_columns() const;
  /// Returns log |J| for the Jacobian J of the shifted logarithms.
  double apply(const double* point, double* embedded) const;
  /// Adds the logarithms of the Jacobians to `log_jacobian`. That of a projection counts as 1.
  [[nodiscard]] Matrix apply(const Matrix& points, double& log_jacobian) const;

  Matrix columns;  ///< As `column_scales` gives them.
  Matrix axes;     ///< A row per coordinate, or none if those are the columns.
  /// Two rows, or none: c and t for each coordinate, which becomes log(1 + c x) / c, continued by its tangent
  /// where 1 + c x < t.
  Matrix bends;
  double log_determinant = 0;  ///< Of the axes, if they were sphered.
};

}  // namespace pairfuse
