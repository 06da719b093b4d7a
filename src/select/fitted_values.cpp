#include "select/fitted_values.hpp"

#include <algorithm>
#include <cmath>

#include "base/vectors.hpp"
#include "model/exponential.hpp"
#include "model/responses.hpp"

namespace pairfuse {
namespace {

/// The intercepts of new units, where the fit had one for each of its own.
class Intercepts {
 public:
  Intercepts(const ModelType& type, const FittedClusters& fitted, const Rows& rows)
      : responses_(rows, type.family) {
    std::vector<std::vector<double>> of_cluster(fitted.clustering.coefficients.rows());
    for (std::size_t unit = 0; unit < fitted.unit_intercepts.size(); ++unit) {
      if (std::isfinite(fitted.unit_intercepts[unit]))
        of_cluster[fitted.clustering.labels[unit]].push_back(fitted.unit_intercepts[unit]);
    }
    for (std::vector<double>& values : of_cluster) {
      std::ranges::sort(values);
      medians_.push_back(values.empty() ? 0
                                        : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2);
    }
  }

  /// The one that suits the unit's outcomes at this η or, if it has none, the median of the cluster's.
  [[nodiscard]] double of(std::size_t unit, Global cluster, const std::vector<double>& eta) const {
    const double own = responses_.family().intercept(responses_.of_units(unit, unit + 1, eta.data()));
    return std::isnan(own) ? medians_[cluster] : own;
  }

 private:
  Responses responses_;
  std::vector<double> medians_;
};

}  // namespace

Matrix fitted_values(const ModelType& type, const FittedClusters& fitted, const NewUnits& units,
                     const std::vector<Prediction>& predictions) {
  using Source = Prediction::Source;
  const Rows& rows = units.rows;
  const std::vector<double>& shared = fitted.clustering.shared;
  const std::size_t p = fitted.clustering.coefficients.columns();
  std::optional<Intercepts> intercepts;
  if (type.family && type.family->traits().has_unit_intercepts) intercepts.emplace(type, fitted, rows);
  Matrix means(rows.y.rows(), rows.y.columns());
  std::vector<double> values;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    const std::size_t first = rows.first(unit);
    const std::size_t count = rows.first(unit + 1) - first;
    const Source source = predictions[unit].source;
    const bool is_guess = source == Source::neighbours || source == Source::prior;
    const Matrix& coefficients =
        is_guess && fitted.steadied.rows() > 0 ? fitted.steadied : fitted.clustering.coefficients;
    // A fitted unit's intercept goes with the slopes of its own cluster only.
    const bool has_intercept =
        intercepts && source == Source::known && !std::isnan(fitted.unit_intercepts[units.known_as[unit]]);
    const std::span clusters(predictions[unit].clusters.data(),
                             has_intercept ? 1 : predictions[unit].clusters.size());
    double total = 0;
    for (const auto& [probability, cluster] : clusters) total += probability;
    for (const auto& [probability, cluster] : clusters) {
      const double share = total > 0 ? probability / total : 1;
      if (type.outcome != Outcome::response) {
        values.assign(coefficients[cluster], coefficients[cluster] + p);
        if (type.outcome == Outcome::categories) values.push_back(0), log_sum_exp(values);
        for (std::size_t row = first; row < first + count; ++row)
          add_scaled(means[row], share, values.data(), values.size());
        continue;
      }
      values.clear();
      for (std::size_t row = first; row < first + count; ++row) {
        values.push_back(dot(rows.x[row], coefficients[cluster], p) +
                         dot(rows.z[row], shared.data(), shared.size()) + value_or(rows.offset, row, 0));
      }
      const double level = has_intercept ? fitted.unit_intercepts[units.known_as[unit]]
                           : intercepts  ? intercepts->of(unit, cluster, values)
                                         : 0;
      for (std::size_t row = 0; row < count; ++row)
        means[first + row][0] += share * type.mean(values[row] + level);
    }
  }
  return means;
}

}  // namespace pairfuse
