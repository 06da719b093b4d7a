#include "api/comparison.hpp"

#include <cmath>

#include "base/vectors.hpp"
#include "solver/estimates.hpp"

namespace pairfuse {
namespace {

/// Units with equal data must be exact duplicates, in whatever order their rows were added up.
void round_distances(const Communicator& comm, Matrix& points) {
  // About those of a float, which is far above the rounding of the sums.
  constexpr int kBinaryDigits = 22;
  constexpr double kLeastRange = 1e-300;
  // Only distances count, so an offset must not coarsen the rounding.
  std::vector<double> greatest(points.columns(), -std::numeric_limits<double>::infinity());
  for (std::size_t k = 0; k < points.values().size(); ++k)
    greatest[k % greatest.size()] = std::max(greatest[k % greatest.size()], points.values()[k]);
  comm.max(greatest);
  for (std::size_t unit = 0; unit < points.rows(); ++unit)
    add_scaled(points[unit], -1, greatest.data(), greatest.size());
  double range = kLeastRange;
  for (const double value : points.values()) range = std::max(range, std::abs(value));
  const double grain = std::ldexp(1, std::ilogb(comm.max(range)) - kBinaryDigits);
  for (double& value : points.values()) value = std::round(value / grain) * grain;
}

}  // namespace

Matrix shares_against_reference(const Rows& rows) {
  const std::size_t p = rows.y.columns() - 1;
  Matrix shares(rows.units(), p);
  std::vector<double> counts(p + 1);
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    std::ranges::fill(counts, 0);
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row)
      add_scaled(counts.data(), value_or(rows.weights, row, 1), rows.y[row], p + 1);
    for (std::size_t k = 0; k < p; ++k)
      shares[unit][k] = counts[k] > 0 ? counts[k] / (counts[k] + counts[p]) : 0;
  }
  return shares;
}

UnitPoints unit_points(const Communicator& comm, const Ownership& units, const ModelType& type,
                       const ModelSettings& settings, const GraphSpec& graph, const Problem& problem) {
  if (problem.coordinates.columns() > 0) return {problem.coordinates};
  if (type.outcome == Outcome::categories && graph.kind == GraphSpec::Kind::threshold)
    return {shares_against_reference(problem.rows), Metric::sup};
  const std::unique_ptr<Model> model = type.make(problem.rows, settings);
  FirstFits fits;
  if (!are_own_fits_finite(*model)) fits.pooled = pooled_fit(comm, units, *model);
  fits.shrunken =
      are_own_fits_finite(*model) ? own_fits(comm, units, *model) : shrunken_fits(comm, *model, fits.pooled);
  Matrix points(units.owned(), model->shape().p);
  for (std::size_t unit = 0; unit < points.rows(); ++unit)
    copy_row(points[unit], fits.shrunken.beta[unit], points.columns());
  if (type.outcome == Outcome::values) return {std::move(points)};
  round_distances(comm, points);
  if (model->is_quadratic()) return {std::move(points)};
  return {std::move(points), Metric::euclidean, std::move(fits)};
}

}  // namespace pairfuse
