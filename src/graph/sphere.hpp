#pragma once

#include <cmath>
#include <numbers>

#include "pairfuse/matrix.hpp"

namespace pairfuse {

/// Rows of longitude and latitude, in degrees, as points in space. Their distances, the chords, rank
/// neighbours as great circles do.
inline Matrix on_unit_sphere(const Matrix& degrees) {
  constexpr double kRadiansPerDegree = std::numbers::pi / 180;
  Matrix points(degrees.rows(), 3);
  for (std::size_t row = 0; row < degrees.rows(); ++row) {
    const double longitude = degrees[row][0] * kRadiansPerDegree;
    const double latitude = degrees[row][1] * kRadiansPerDegree;
    points[row][0] = std::cos(latitude) * std::cos(longitude);
    points[row][1] = std::cos(latitude) * std::sin(longitude);
    points[row][2] = std::sin(latitude);
  }
  return points;
}

}  // namespace pairfuse
