#include <algorithm>
#include <array>

#include "model/users_loss.hpp"
#include "pairfuse/error.hpp"
#include "select/fitted_values.hpp"
#include "select/prediction.hpp"

namespace pairfuse {
namespace {

bool has_shape(const Matrix& matrix, std::size_t rows, std::size_t columns) {
  return matrix.columns() == columns && matrix.values().size() == rows * columns &&
         (columns == 0 || matrix.rows() == rows);
}

bool is_whole(const FittedClusters& fitted, Outcome outcome) {
  const auto& [count, labels, coefficients, shared] = fitted.clustering;
  const std::size_t p = coefficients.columns();
  const std::size_t dimensions = fitted.places.columns();
  const bool has_values = dimensions > 0 && !fitted.has_coordinates;
  return !labels.empty() && p > 0 && has_shape(coefficients, count, p) && std::ranges::min(labels) >= 0 &&
         std::ranges::max(labels) < count && has_shape(fitted.places, labels.size(), dimensions) &&
         (!has_values || (outcome == Outcome::values && dimensions == p)) &&
         (fitted.steadied.rows() == 0 || has_shape(fitted.steadied, count, p)) &&
         (fitted.unit_intercepts.empty() || fitted.unit_intercepts.size() == labels.size()) &&
         (fitted.probabilities.empty() || fitted.probabilities.size() == labels.size()) &&
         (fitted.memberships.columns() == 0 || has_shape(fitted.memberships, labels.size(), count));
}

bool has_terms_of(const Rows& rows, const Clustering& clustering, Outcome outcome) {
  const std::size_t count = rows.y.rows();
  const std::size_t p = clustering.coefficients.columns();
  const bool regression = outcome == Outcome::response;
  const std::size_t outcomes = regression ? 1 : p + (outcome == Outcome::categories ? 1 : 0);
  return has_shape(rows.y, count, outcomes) && has_shape(rows.x, count, regression ? p : 0) &&
         has_shape(rows.z, count, clustering.shared.size()) && std::ranges::is_sorted(rows.starts) &&
         rows.first(0) == 0 && rows.first(rows.units()) == count &&
         std::ranges::all_of(std::array{&rows.time, &rows.offset, &rows.trials, &rows.weights, &rows.status},
                             [&](const auto* column) { return column->empty() || column->size() == count; });
}

bool refers_to(const NewUnits& units, const FittedClusters& fitted) {
  const std::size_t count = units.rows.units();
  const Global known = std::ssize(fitted.clustering.labels);
  const auto joins_them = [&](const Edge& edge) {
    return edge.from >= 0 && edge.from < static_cast<Global>(count) && edge.to >= 0 && edge.to < known;
  };
  return units.known_as.size() == count &&
         std::ranges::all_of(units.known_as, [&](Global unit) { return unit < known; }) &&
         std::ranges::all_of(units.edges, joins_them) &&
         (units.coordinates.columns() == 0 || has_shape(units.coordinates, count, fitted.places.columns()));
}

}  // namespace

Predictions predict(const FittedClusters& fitted, const NewUnits& units) {
  const ModelType type = choose_model(fitted.model, fitted.loss, !fitted.unit_intercepts.empty());
  const Rows& rows = units.rows;
  if (!is_whole(fitted, type.outcome))
    throw InputError("the parts of the fitted clusters do not fit together");
  if (!has_terms_of(rows, fitted.clustering, type.outcome))
    throw InputError("the new rows must have a column per term of the fit, and be whole");
  if (!refers_to(units, fitted))
    throw InputError("known_as, edges or coordinates do not match the new and the fitted units");

  Predictions predictions{predict_clusters(type, fitted, units), {}};
  predictions.fitted = fitted_values(type, fitted, units, predictions.units);
  return predictions;
}

}  // namespace pairfuse
