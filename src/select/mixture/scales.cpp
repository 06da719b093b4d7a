#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "select/mixture/data.hpp"

namespace pairfuse::mixture {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double mean_weight(const Communicator& comm, const std::vector<double>& weights) {
  const Global positive = comm.count(weights.size() - std::ranges::count(weights, 0));
  const double sum = comm.sum(std::reduce(weights.begin(), weights.end()));
  return positive > 0 ? sum / static_cast<double>(positive) : 1;
}

/// A response that comes in steps of δ stands for intervals, of variance δ² / 12. Without that, units whose
/// response never changes would have a likelihood of infinity.
double rounding_variance(const Communicator& comm, const Rows& rows) {
  constexpr double kLeastRelativeStep = 1e-7;
  const std::vector<double>& y = rows.y.values();
  const double least = comm.min(y.empty() ? kInfinity : std::ranges::min(y));
  const double most = comm.max(y.empty() ? -kInfinity : std::ranges::max(y));
  if (least == most) return 1;
  double step = most - least;
  std::vector<double> own;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    own.assign(y.data() + rows.first(unit), y.data() + rows.first(unit + 1));
    own.push_back(least);
    std::ranges::sort(own);
    for (std::size_t k = 1; k < own.size(); ++k)
      step = own[k] > own[k - 1] ? std::min(step, own[k] - own[k - 1]) : step;
  }
  return std::max(std::pow(std::max(comm.min(step), kLeastRelativeStep * (most - least)), 2) / 12, 1e-250);
}

/// The covariates with which the size of the pooled fit's residuals goes, each with its correlation, as one
/// standardised index. Empty if there are none.
std::vector<double> variance_index(const Communicator& comm, const Rows& rows, const Point& pooled) {
  const std::size_t p = rows.x.columns();
  const std::size_t terms = p + rows.z.columns();
  enum Sum { kValues, kSquares, kProducts, kSums };
  Matrix sums(terms + 1, kSums);  // The last row is the size's own.
  double count = 0;
  for (std::size_t row = 0; row < rows.y.rows(); ++row) {
    const double weight = value_or(rows.weights, row, 1);
    if (weight == 0) continue;
    const double eta = dot(rows.x[row], pooled.beta[0], p) +
                       dot(rows.z[row], pooled.shared.data(), terms - p) + value_or(rows.offset, row, 0);
    // The root keeps a few outliers from deciding.
    const double size = std::sqrt(std::sqrt(weight) * std::abs(rows.y[row][0] - eta));
    for (std::size_t a = 0; a <= terms; ++a) {
      const double value = a < p ? rows.x[row][a] : a < terms ? rows.z[row][a - p] : size;
      add_scaled(sums[a], value, std::array{1.0, value, size}.data(), kSums);
    }
    ++count;
  }
  comm.sum(sums.values());
  count = comm.sum(count);
  const auto mean = [&](std::size_t a) { return sums[a][kValues] / count; };
  const auto deviation = [&](std::size_t a) {
    return std::sqrt(sums[a][kSquares] / count - mean(a) * mean(a));
  };
  std::vector<double> index(terms + 1);
  double squares = 0;
  for (std::size_t a = 0; a < terms; ++a) {
    const double correlation =
        (sums[a][kProducts] / count - mean(a) * mean(terms)) / (deviation(a) * deviation(terms));
    // A covariate takes part if the BIC would keep it.
    if (!std::isfinite(correlation) || count * correlation * correlation <= std::log(count)) continue;
    index[terms] -= mean(a) * (index[a] = correlation / deviation(a));
    squares += correlation * correlation;
  }
  for (double& entry : index) entry /= std::sqrt(squares);
  return squares > 0 ? index : std::vector<double>();
}

/// The pooled fit's linear predictor, standardised, as in Ramsey's test of a regression's form. For normal
/// rows its square has the size of the residuals. Empty if it does not vary.
std::vector<double> curve_index(const Communicator& comm, const Rows& rows, const Point& pooled,
                                bool is_normal) {
  // Any rank with a row has the pooled fit.
  std::vector<double> index(rows.x.columns(), -kInfinity);
  if (rows.units() > 0) copy_row(index.data(), pooled.beta[0], index.size());
  comm.max(index);
  index.insert(index.end(), pooled.shared.begin(), pooled.shared.end());
  index.push_back(0);
  const auto count = static_cast<double>(comm.count(rows.y.rows()));
  const auto mean_of = [&](auto value) {
    double sum = 0;
    for (std::size_t row = 0; row < rows.y.rows(); ++row) sum += value(place_on(index, rows, row), row);
    return comm.sum(sum) / count;
  };
  const double size = !is_normal ? 1 : mean_of([&](double eta, std::size_t row) {
    return std::abs(rows.y[row][0] - value_or(rows.offset, row, 0) - eta);
  });
  const double mean = mean_of([](double eta, std::size_t) { return eta; });
  index.back() = -mean;
  const double deviation = std::sqrt(mean_of([](double eta, std::size_t) { return eta * eta; }));
  constexpr double kRounding = 1e-9;
  if (!(deviation > kRounding * (size + std::abs(mean)))) return {};
  for (double& entry : index) entry *= std::sqrt(size) / deviation;
  return index;
}

}  // namespace

Density::Scales find_scales(const Communicator& comm, const Rows& rows, const Point& pooled, bool is_normal) {
  Density::Scales scales{mean_weight(comm, rows.weights)};
  if (rows.x.columns() > 0) scales.curve_index = curve_index(comm, rows, pooled, is_normal);
  if (!is_normal) return scales;
  scales.rounding = rounding_variance(comm, rows);
  scales.variance_index = variance_index(comm, rows, pooled);
  return scales;
}

}  // namespace pairfuse::mixture
