#include "select/shapes/point_sample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/random.hpp"
#include "base/rows.hpp"
#include "base/vectors.hpp"
#include "select/shapes/embedding.hpp"

namespace pairfuse {
namespace {

/// Spreads each value of a column evenly over the interval that it stands for. That is the step of the
/// rounding, if any values are equal. A value that many points share, as zeros and ceilings are, gets at
/// least that share of the column's spread.
void spread_ties(Matrix& values, std::size_t column, double spread, Random random) {
  std::vector<std::pair<double, std::size_t>> sorted;
  sorted.reserve(values.rows());
  for (std::size_t row = 0; row < values.rows(); ++row) sorted.emplace_back(values[row][column], row);
  std::ranges::sort(sorted);
  std::vector<std::size_t> starts{0};
  double step = std::numeric_limits<double>::infinity();
  for (std::size_t k = 1; k < sorted.size(); ++k) {
    // Means of equal values may differ in their last digits.
    constexpr double kRounding = 1e-14;
    if (sorted[k].first - sorted[k - 1].first <= kRounding * std::abs(sorted[k].first)) continue;
    step = std::min(step, sorted[k].first - sorted[k - 1].first);
    starts.push_back(k);
  }
  if (starts.size() == 1 || starts.size() == sorted.size()) return;
  starts.push_back(sorted.size());
  std::vector<double> widths(sorted.size());
  for (std::size_t run = 0; run + 1 < starts.size(); ++run) {
    const double share =
        static_cast<double>(starts[run + 1] - starts[run] - 1) / static_cast<double>(sorted.size());
    for (std::size_t k = starts[run]; k < starts[run + 1]; ++k)
      widths[sorted[k].second] = std::max(step, share * spread);
  }
  for (std::size_t row = 0; row < values.rows(); ++row)
    values[row][column] += widths[row] * (random.uniform() - 0.5);
}

}  // namespace

double unit_mean(const Rows& rows, std::size_t unit, double* mean) {
  const std::size_t p = rows.y.columns();
  double most = 0;
  for (std::size_t k = 0; k < p; ++k) {
    double total = 0;
    mean[k] = std::nan("");
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row) {
      const double weight = value_or(rows.weights, row, 1);
      if (weight == 0 || std::isnan(rows.y[row][k])) continue;
      mean[k] =
          total == 0 ? rows.y[row][k] : mean[k] + weight / (total + weight) * (rows.y[row][k] - mean[k]);
      total += weight;
    }
    most = std::max(most, total);
  }
  return most;
}

Matrix Donors::complete(const double* point, std::size_t count, std::size_t first, std::size_t most) const {
  const std::size_t p = donors_.columns();
  std::vector<std::pair<double, std::size_t>> nearest;
  for (std::size_t k = 0; k < std::min(most, donors_.rows()); ++k) {
    const std::size_t donor = (first + k) % donors_.rows();
    // A cell that only the donor lacks counts as a typical difference, which is 2 on this scale.
    double squares = 0;
    for (std::size_t column = 0; column < p; ++column) {
      const double apart = (point[column] - donors_[donor][column]) * factors_[column];
      squares += std::isnan(point[column]) ? 0 : std::isnan(apart) ? 2 : apart * apart;
    }
    nearest.emplace_back(squares, k);
  }
  count = std::min(count, nearest.size());
  // Of so many, one will have the cell, unless its column is nearly empty.
  constexpr std::size_t kSpareDonors = 30;
  const std::size_t sorted = std::min(count + kSpareDonors, nearest.size());
  std::ranges::partial_sort(nearest, nearest.begin() + static_cast<std::ptrdiff_t>(sorted));
  Matrix completions(count, p);
  for (std::size_t row = 0; row < count; ++row) {
    copy_row(completions[row], point, p);
    for (std::size_t column = 0; column < p; ++column) {
      for (std::size_t k = row; k < nearest.size() && std::isnan(completions[row][column]); ++k)
        completions[row][column] = donors_[(first + nearest[k].second) % donors_.rows()][column];
    }
  }
  return completions;
}

Matrix continuous_values(const Matrix& values, std::uint64_t seed) {
  constexpr std::size_t kMostDonors = 2000;
  const std::size_t p = values.columns();
  const auto is_missing = [](double value) { return std::isnan(value); };
  const Matrix scales = column_scales(values, true);
  const Donors donors(values, scales[1]);
  Matrix filled = values;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    Random random(scramble(seed), row);
    if (std::any_of(values[row], values[row + 1], is_missing))
      copy_row(filled[row], donors.complete(values[row], 1, random.below(values.rows()), kMostDonors)[0], p);
    for (std::size_t k = 0; k < p; ++k)
      filled[row][k] = is_missing(filled[row][k]) ? scales[0][k] : filled[row][k];
  }
  for (std::size_t k = 0; k < p; ++k) {
    if (scales[1][k] > 0) spread_ties(filled, k, 1 / scales[1][k], Random(scramble(~seed), k));
  }
  return filled;
}

}  // namespace pairfuse
