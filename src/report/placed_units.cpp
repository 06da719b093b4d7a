#include "report/placed_units.hpp"

#include <cmath>

#include "base/buckets.hpp"
#include "base/random.hpp"
#include "report/collect.hpp"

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

/// The features of the units' own estimates, or NaN for a unit that is not in the result's sample.
Matrix own_features(const Sample& sample, const Profiles& profiles, const std::vector<Global>& units,
                    const std::vector<std::size_t>& features) {
  Matrix own(units.size(), features.size());
  std::ranges::fill(own.values(), std::nan(""));
  for (std::size_t k = 0; k < sample.units.size(); ++k) {
    const auto unit = std::ranges::lower_bound(units, sample.units[k]);
    if (unit == units.end() || *unit != sample.units[k]) continue;
    std::ranges::copy(take_rows(profiles.features_of(sample.estimates[k]), features),
                      own[unit - units.begin()]);
  }
  return own;
}

}  // namespace

PlacedUnits::PlacedUnits(const Communicator& comm, const FinishedRun& run, const Profiles& profiles) {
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
      observed = own_features(result.sample, profiles, units, features);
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
