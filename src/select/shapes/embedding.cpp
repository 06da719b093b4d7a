#include "select/shapes/embedding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/vectors.hpp"
#include "model/dense.hpp"
#include "select/shapes/projection.hpp"

namespace pairfuse {
namespace {

std::pair<double, double> mean_and_variance(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, squares / count};
}

/// The mean and standard deviation after values far beyond the central 96% are pulled in, so that a few wild
/// ones do not set a column's scale.
std::pair<double, double> centre_and_spread(std::vector<double> values) {
  std::ranges::sort(values);
  if (values.empty()) return {0, 0};
  if (values.front() == values.back()) return {values.front(), 0};
  constexpr std::size_t kValuesPerTailValue = 50;
  const std::size_t tail = values.size() / kValuesPerTailValue;
  const double low = values[tail];
  const double high = values[values.size() - 1 - tail];
  for (double& value : values) value = high > low ? std::clamp(value, 2 * low - high, 2 * high - low) : value;
  // Squares of very large or very small values would leave the range of a double.
  const double first = values.front();
  const double range = values.back() - first;
  for (double& value : values) value = (value - first) / range;
  const auto [mean, variance] = mean_and_variance(values);
  return {first + mean * range, std::sqrt(variance) * range};
}

/// The sums of products of these columns about their means.
std::vector<double> centred_products(std::vector<std::vector<double>> columns) {
  for (std::vector<double>& column : columns) {
    const double mean = mean_and_variance(column).first;
    for (double& value : column) value -= mean;
  }
  std::vector<double> products;
  for (const std::vector<double>& column : columns) {
    for (const std::vector<double>& other : columns)
      products.push_back(dot(column.data(), other.data(), column.size()));
  }
  return products;
}

/// Gives the factor 0 to each column that is a combination of earlier ones, as the last of some shares is.
void drop_dependent(const Matrix& points, Matrix& scales) {
  std::vector<std::size_t> varying;
  std::vector<std::vector<double>> scaled;
  for (std::size_t k = 0; k < points.columns(); ++k) {
    if (scales[1][k] == 0) continue;
    varying.push_back(k);
    std::vector<double>& values = scaled.emplace_back(observed_column(points, k));
    for (double& value : values) value = (value - scales[0][k]) * scales[1][k];
  }
  const std::vector<double> gram = centred_products(std::move(scaled));
  // Not each column's own length, which a wild row would set.
  std::vector<double> lengths(varying.size());
  for (std::size_t k = 0; k < lengths.size(); ++k)
    lengths[k] = std::min(gram[k * lengths.size() + k], static_cast<double>(points.rows()));
  for (const std::size_t k : dependent_columns(gram, lengths)) scales[1][varying[k]] = 0;
}

/// Sets x to log(1 + c x) / c, continued by its tangent where 1 + c x < `least`. Returns the logarithm of the
/// slope.
double shifted_log(double& value, double curvature, double least) {
  if (curvature == 0) return 0;
  const double argument = 1 + curvature * value;
  const double held = std::max(argument, least);
  const double logarithm = std::log(held);
  value = (logarithm + (argument - held) / held) / curvature;
  return -logarithm;
}

/// The deviance of a normal distribution for the logged values, but for a constant.
double logged_deviance(std::vector<double> values, double curvature) {
  double log_jacobian = 0;
  for (double& value : values) log_jacobian += shifted_log(value, curvature, 0);
  return static_cast<double>(values.size()) * std::log(mean_and_variance(values).second) - 2 * log_jacobian;
}

}  // namespace

std::vector<double> observed_column(const Matrix& points, std::size_t column) {
  std::vector<double> values;
  for (std::size_t row = 0; row < points.rows(); ++row) {
    if (!std::isnan(points[row][column])) values.push_back(points[row][column]);
  }
  return values;
}

Matrix column_scales(const Matrix& points, bool standardise) {
  const std::size_t p = points.columns();
  Matrix scales(2, p);
  std::vector<double> spreads(p);
  for (std::size_t k = 0; k < p; ++k)
    std::tie(scales[0][k], spreads[k]) = centre_and_spread(observed_column(points, k));
  const double largest = std::ranges::max(spreads);
  for (std::size_t k = 0; k < p; ++k)
    scales[1][k] = spreads[k] > 0 ? 1 / (standardise ? spreads[k] : largest) : 0;
  return scales;
}

Embedding Embedding::fit(const Matrix& points, bool standardise) {
  const std::size_t p = points.columns();
  Embedding embedding{column_scales(points, standardise), {}, {}};
  if (!embedding.is_projection() && points.rows() > 2 * embedding.varying_columns())
    drop_dependent(points, embedding.columns);
  const std::size_t varying = embedding.varying_columns();
  if (varying > kMostDimensions) {
    double unused = 0;
    embedding.axes = projection_axes(embedding.apply(points, unused), varying, kMostDimensions);
  } else if (varying < p) {
    embedding.axes = Matrix(std::max<std::size_t>(varying, 1), p);
    for (std::size_t k = 0, axis = 0; k < p; ++k) {
      if (embedding.columns[1][k] > 0) embedding.axes[axis++][k] = 1;
    }
  }
  return embedding;
}

std::optional<Embedding> Embedding::sphered(const Matrix& embedded) const {
  // The variance inflation factor at which regressors are usually called collinear.
  constexpr double kCollinear = 10;
  const std::size_t p = dimensions();
  if (is_projection() || embedded.rows() <= 2 * p) return std::nullopt;
  std::vector<std::vector<double>> coordinates;
  coordinates.reserve(p);
  for (std::size_t k = 0; k < p; ++k) coordinates.push_back(observed_column(embedded, k));
  std::vector<double> covariance = centred_products(std::move(coordinates));
  for (double& entry : covariance) entry /= static_cast<double>(embedded.rows());
  const std::vector<double> whitener = inverse_cholesky(covariance, p);
  Embedding found{columns, Matrix(p, columns.columns()), {}};
  double inflation = 0;
  for (std::size_t k = 0; k < p; ++k) {
    double precision = 0;
    for (std::size_t row = k; row < p; ++row) {
      const double entry = whitener[row * p + k];
      precision += entry * entry;
      if (axes.rows() > 0) {
        add_scaled(found.axes[row], entry, axes[k], axes.columns());
      } else {
        found.axes[row][k] = entry;
      }
    }
    inflation = std::max(inflation, precision * covariance[k * p + k]);
    found.log_determinant += std::log(whitener[k * p + k]);
  }
  if (!(inflation > kCollinear && std::isfinite(found.log_determinant))) return std::nullopt;
  return found;
}

Embedding Embedding::with_logarithms(const Matrix& embedded) const {
  Embedding logged = *this;
  logged.bends = Matrix(2, dimensions());
  for (std::size_t k = 0; k < dimensions(); ++k) {
    const std::vector<double> values = observed_column(embedded, k);
    const auto [low, high] = std::ranges::minmax(values);
    if (!(low < 0 && high > 0)) continue;
    double least = logged_deviance(values, 0) - std::log(static_cast<double>(values.size()));
    for (const double end : {low, high}) {
      // The values of 1 + c x that are tried at the end of the short tail.
      for (const double at_end : {0.8, 0.6, 0.4, 0.25, 0.15, 0.08, 0.04, 0.02, 0.01}) {
        const double curvature = (at_end - 1) / end;
        const double deviance = logged_deviance(values, curvature);
        if (deviance >= least) continue;
        least = deviance;
        logged.bends[0][k] = curvature;
        logged.bends[1][k] = at_end;
      }
    }
  }
  return logged;
}

std::size_t Embedding::logarithms() const {
  return bends.columns() - std::count(bends[0], bends[0] + bends.columns(), 0);
}

std::size_t Embedding::varying_columns() const {
  return columns.columns() - std::count(columns[1], columns[2], 0);
}

bool Embedding::is_isotropic() const {
  const double largest = *std::max_element(columns[1], columns[2]);
  return std::all_of(columns[1], columns[2], [&](double factor) { return factor == 0 || factor == largest; });
}

std::vector<double> Embedding::variances(const std::vector<double>& of_columns) const {
  std::vector<double> found(dimensions());
  for (std::size_t k = 0; k < of_columns.size(); ++k) {
    const double variance = of_columns[k] * columns[1][k] * columns[1][k];
    if (axes.rows() == 0) found[k] = variance;
    for (std::size_t axis = 0; axis < axes.rows(); ++axis)
      found[axis] += axes[axis][k] * axes[axis][k] * variance;
  }
  return found;
}

double Embedding::apply(const double* point, double* embedded) const {
  const std::size_t p = columns.columns();
  const auto scaled = [&](std::size_t k) { return (point[k] - columns[0][k]) * columns[1][k]; };
  for (std::size_t k = 0; k < dimensions(); ++k) embedded[k] = axes.rows() == 0 ? scaled(k) : 0;
  for (std::size_t k = 0; k < p && axes.rows() > 0; ++k) {
    const double value = scaled(k);
    for (std::size_t axis = 0; axis < axes.rows(); ++axis) embedded[axis] += axes[axis][k] * value;
  }
  double log_jacobian = 0;
  for (std::size_t k = 0; k < bends.columns(); ++k)
    log_jacobian += shifted_log(embedded[k], bends[0][k], bends[1][k]);
  return log_jacobian;
}

Matrix Embedding::apply(const Matrix& points, double& log_jacobian) const {
  Matrix embedded(points.rows(), dimensions());
  for (std::size_t row = 0; row < points.rows(); ++row) log_jacobian += apply(points[row], embedded[row]);
  for (std::size_t k = 0; k < columns.columns() && !is_projection(); ++k)
    log_jacobian += columns[1][k] > 0 ? static_cast<double>(points.rows()) * std::log(columns[1][k]) : 0;
  log_jacobian += static_cast<double>(points.rows()) * log_determinant;
  return embedded;
}

}  // namespace pairfuse
