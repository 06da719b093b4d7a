#include "report/placed_units.hpp"

#include <cmath>

#include "base/random.hpp"
#include "report/collect.hpp"
#include "report/fitted_rows.hpp"

namespace pairfuse::report {
namespace {

constexpr std::size_t kMostFeatures = 4;
/// About the width at which an image is shown.
constexpr Global kMostPixelsPerSide = 320;
/// As many dots as a map of the page's width has room for.
constexpr double kMostDots = 5000;

std::vector<Global> pixels(const Result& result, PlacedUnits& placed) {
  const auto [height, width] = result.grid;
  placed.stride = (std::max(height, width) + kMostPixelsPerSide - 1) / kMostPixelsPerSide;
  std::vector<Global> units;
  for (Global row = 0; row < height; row += placed.stride, ++placed.height) {
    for (Global column = 0; column < width; column += placed.stride) units.push_back(row * width + column);
  }
  placed.width = units.size() / placed.height;
  return units;
}

std::vector<Global> dots(const Communicator& comm, const Ownership& owners, std::int64_t seed) {
  std::vector<Global> units;
  for (std::size_t unit = 0; unit < owners.owned(); ++unit) {
    if (lot_of(seed, owners.global(unit)) * static_cast<double>(owners.total()) < kMostDots)
      units.push_back(owners.global(unit));
  }
  return comm.gather_all(units);
}

/// Each unit's crude values, rate or shares in the sampled rows, or NaN if it has none there.
Matrix own_features(const Sample& sample, const ModelInfo& model, const std::vector<Global>& units,
                    const std::vector<std::size_t>& features) {
  const Rows& rows = sample.rows;
  Matrix sums(units.size(), features.size());
  Matrix sizes = sums;
  for (std::size_t k = 0; k < sample.units_with_rows.size(); ++k) {
    const auto found = std::ranges::lower_bound(units, sample.units_with_rows[k]);
    if (found == units.end() || *found != sample.units_with_rows[k]) continue;
    const std::size_t unit = found - units.begin();
    for (std::size_t row = rows.first(k); row < rows.first(k + 1); ++row) {
      for (std::size_t column = 0; column < features.size(); ++column) {
        if (std::isnan(rows.y[row][features[column]])) continue;
        sums[unit][column] += value_or(rows.weights, row, 1) * rows.y[row][features[column]];
        sizes[unit][column] += value_or(rows.weights, row, 1) * size_of_row(model, rows, row);
      }
    }
  }
  std::ranges::transform(sums.values(), sizes.values(), sums.values().begin(), std::divides<>());
  return sums;
}

}  // namespace

PlacedUnits::PlacedUnits(const Communicator& comm, const FinishedRun& run, const ModelInfo& model,
                         const Profiles& profiles) {
  const Result& result = run.result;
  const Selection& selected = result.selected;
  const bool is_image = result.grid[0] > 0;
  if (!is_image && run.facts.coordinates.empty()) return;
  const Ownership owners(comm, selected.estimate.labels.size());
  const std::vector<Global> units = is_image ? pixels(result, *this) : dots(comm, owners, run.options.seed);
  features = profiles.leading_features(kMostFeatures);
  labels = collect(comm, selected.estimate.labels, units);
  fitted = collect(comm, owners, units, features.size(), [&](Local unit, std::size_t k) {
    return profiles.features_of(selected.unit_coefficients[unit])[features[k]];
  });
  if (profiles.hiding_flags() != 0 && comm.any(!selected.inferences.empty())) {
    const Matrix hidden = collect(comm, Ownership(comm, selected.sizes.size()), labels, features.size(),
                                  [&](Local cluster, std::size_t k) {
                                    return cluster_estimate(selected, cluster, features[k]).inference.flags &
                                           profiles.hiding_flags();
                                  });
    for (std::size_t k = 0; k < hidden.values().size(); ++k) {
      if (hidden.values()[k] != 0) fitted.values()[k] = std::nan("");
    }
  }
  if (!is_image) {
    coordinates = collect(comm, result.places, units, std::min<std::size_t>(run.facts.coordinates.size(), 2));
    if (profiles.kind() != Profiles::Kind::coefficients)
      observed = own_features(result.sample, model, units, features);
  } else if (profiles.kind() == Profiles::Kind::values && run.facts.coordinates.empty()) {
    observed = collect(comm, owners, units, features.size(),
                       [&](Local unit, std::size_t k) { return result.places[unit][features[k]]; });
  }
}

std::vector<double> column_values(const Matrix& matrix, std::size_t column) {
  std::vector<double> values(matrix.rows());
  for (std::size_t row = 0; row < matrix.rows(); ++row) values[row] = matrix[row][column];
  return values;
}

}  // namespace pairfuse::report
