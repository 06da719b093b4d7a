#include "select/shapes/projection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/random.hpp"
#include "base/vectors.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {
namespace {

/// A length or a variance below this share of the largest is rounding error.
constexpr double kRounding = 1e-12;

/// Gram and Schmidt's method on the rows. Returns their lengths before they were scaled.
std::vector<double> orthonormalise(Matrix& rows) {
  std::vector<double> lengths(rows.rows());
  const std::size_t p = rows.columns();
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t earlier = 0; earlier < row; ++earlier)
      add_scaled(rows[row], -dot(rows[row], rows[earlier], p), rows[earlier], p);
    lengths[row] = std::sqrt(dot(rows[row], rows[row], p));
    const double factor = lengths[row] > kRounding * lengths[0] ? 1 / lengths[row] : 0;
    for (std::size_t k = 0; k < p; ++k) rows[row][k] *= factor;
  }
  return lengths;
}

struct Components {
  Matrix axes;
  std::vector<double> squares;  ///< The sum of squares along each.
};

/// By subspace iteration.
Components principal_components(const Matrix& points, std::size_t count) {
  constexpr int kPasses = 12;
  const std::size_t p = points.columns();
  Matrix axes(count, p);
  Random random(0, 0);
  for (double& entry : axes.values()) entry = random.normal();
  std::vector<double> squares = orthonormalise(axes);
  for (int pass = 0; pass < kPasses; ++pass) {
    heed_stop();
    Matrix next(axes.rows(), p);
    for (std::size_t row = 0; row < points.rows(); ++row) {
      for (std::size_t axis = 0; axis < axes.rows(); ++axis)
        add_scaled(next[axis], dot(points[row], axes[axis], p), points[row], p);
    }
    squares = orthonormalise(next);
    axes = std::move(next);
  }
  return {std::move(axes), std::move(squares)};
}

/// The number of leading components whose variance is above Marchenko and Pastur's bound for noise.
std::size_t above_noise(const Matrix& points, std::size_t varying, const std::vector<double>& squares) {
  const double bound =
      std::pow(1 + std::sqrt(static_cast<double>(varying) / static_cast<double>(points.rows())), 2);
  double left = dot(points[0], points[0], points.values().size());
  std::size_t count = 0;
  while (count < squares.size() && squares[count] > kRounding * squares[0] &&
         squares[count] > bound * left / static_cast<double>(varying - count))
    left -= squares[count++];
  return count;
}

/// Per column, the sums of the second, third and fourth powers about its mean.
std::vector<std::array<double, 3>> central_sums(const Matrix& points) {
  const std::size_t p = points.columns();
  std::vector<double> means(p);
  for (std::size_t row = 0; row < points.rows(); ++row)
    add_scaled(means.data(), 1 / static_cast<double>(points.rows()), points[row], p);
  std::vector<std::array<double, 3>> sums(p);
  for (std::size_t row = 0; row < points.rows(); ++row) {
    for (std::size_t k = 0; k < p; ++k) {
      const double away = points[row][k] - means[k];
      double power = away;
      for (double& sum : sums[k]) sum += power *= away;
    }
  }
  return sums;
}

}  // namespace

Matrix projection_axes(const Matrix& points, std::size_t varying, std::size_t most) {
  // Kurtosis less squared skewness is 1 for two values and 3 for a normal column. A uniform one has about the
  // least that a single mode allows, with this standard error times √n.
  constexpr double kOfUniform = 1.8;
  constexpr double kError = 1.15;
  const std::size_t p = points.columns();
  const auto count = static_cast<double>(points.rows());
  const double multimodal_below =
      kOfUniform - kError * std::sqrt(2 * std::log(static_cast<double>(varying)) / count);

  const auto [axes, squares] = principal_components(points, most);
  const std::size_t kept = std::max<std::size_t>(above_noise(points, varying, squares), 2);
  std::vector<double> rows(axes[0], axes[kept]);
  const std::vector<std::array<double, 3>> sums = central_sums(points);
  for (std::size_t k = 0; k < p && rows.size() < most * p; ++k) {
    const auto [second, third, fourth] = sums[k];
    double held = 0;
    for (std::size_t axis = 0; axis < kept; ++axis) held += squares[axis] * axes[axis][k] * axes[axis][k];
    if (!(2 * held < second) ||
        !(count * (fourth - third * third / second) < multimodal_below * second * second))
      continue;
    rows.resize(rows.size() + p);
    rows[rows.size() - p + k] = 1;
  }
  const std::size_t found = rows.size() / p;
  return {found, p, std::move(rows)};
}

}  // namespace pairfuse
