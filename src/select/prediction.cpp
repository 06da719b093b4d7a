#include "select/prediction.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/rows.hpp"
#include "base/vectors.hpp"
#include "graph/neighbours/neighbour_index.hpp"
#include "model/dense.hpp"
#include "model/exponential.hpp"
#include "model/responses.hpp"
#include "pairfuse/error.hpp"
#include "select/mixture/stored.hpp"
#include "select/shapes/point_classifier.hpp"
#include "select/shapes/point_sample.hpp"

namespace pairfuse {
namespace {

using Source = Prediction::Source;
using Votes = std::map<Global, double>;

/// A cluster with a smaller probability is not listed.
constexpr double kNegligible = 1e-12;
/// As many as the default graph joins a unit to.
constexpr std::size_t kVoters = 10;
/// A common covariance of p columns is estimated from this many units times p + 2, and for at most so many
/// columns.
constexpr std::size_t kUnitsPerColumn = 5;
constexpr std::size_t kMostCovariedColumns = 100;
/// Its diagonal gains these shares of itself and of the scatter, so that collinear columns leave it regular.
constexpr double kOwnRidge = 1e-3;
constexpr double kCommonRidge = 1e-9;

Prediction from_votes(Source source, const Votes& votes) {
  Prediction prediction{source, {}};
  double total = 0;
  for (const auto& [cluster, weight] : votes) total += weight;
  for (const auto& [cluster, weight] : votes) prediction.clusters.emplace_back(weight / total, cluster);
  std::ranges::stable_sort(prediction.clusters, std::greater<>(), &std::pair<double, Global>::first);
  return prediction;
}

/// The nearest fitted units vote, with weights that fall as 1/2, 1/3 and so on.
std::vector<Votes> votes_of_nearest(const FittedClusters& fitted, const Matrix& points) {
  const std::size_t length = std::min(kVoters, fitted.places.rows());
  std::vector<Global> ids(fitted.places.rows());
  std::iota(ids.begin(), ids.end(), 0);
  std::vector<Neighbour> nearest(points.rows() * length);
  NeighbourIndex::build(fitted.places, ids, length)->search(points, nearest);
  std::vector<Votes> votes(points.rows());
  for (std::size_t k = 0; k < nearest.size(); ++k) {
    if (nearest[k].id < std::ssize(ids))
      votes[k / length][fitted.clustering.labels[nearest[k].id]] += 1 / (2 + static_cast<double>(k % length));
  }
  return votes;
}

/// In the order of the loss.
std::vector<double> loss_parameters(const ModelType& type, const FittedClusters& fitted) {
  std::vector<double> values;
  if (type.family == nullptr) return values;
  for (const Family::Parameter& parameter : type.family->parameters()) {
    const auto found = fitted.loss_parameters.find(parameter.name);
    if (found == fitted.loss_parameters.end() || !(found->second > 0 && std::isfinite(found->second)))
      throw InputError("the fit's " + parameter.name + " is missing or damaged");
    values.push_back(found->second);
  }
  return values;
}

/// −log L of each cluster for new units, from their own rows.
class OwnEvidence {
 public:
  OwnEvidence(const ModelType& type, const FittedClusters& fitted, const Rows& rows)
      : fitted_(fitted), centres_(fitted.clustering.coefficients) {
    const bool has_missing =
        std::ranges::any_of(rows.y.values(), [](double value) { return std::isnan(value); });
    model_ = type.make(rows, {{}, {}, has_missing, loss_parameters(type, fitted)});
    if (type.outcome != Outcome::values) return;
    // A missing cell is NaN in `means`.
    means = Matrix(rows.units(), centres_.columns());
    Quadratic expansion;
    model_->expand(Point(rows.units(), model_->shape()), expansion);
    for (std::size_t k = 0; k < means.values().size(); ++k) {
      const std::size_t unit = k / means.columns();
      means.values()[k] = expansion.linear(unit)[k % means.columns()] /
                          expansion.curvature(unit)[has_missing ? k % means.columns() : 0];
    }
    if (!fitted.has_coordinates && fitted.places.rows() >= kUnitsPerColumn * (centres_.columns() + 2) &&
        centres_.columns() <= kMostCovariedColumns)
      whiten_by_common_covariance();
  }

  [[nodiscard]] bool has_rows(std::size_t unit) const { return model_->rank(unit) > 0; }

  [[nodiscard]] std::vector<double> costs(std::size_t unit) const {
    const std::size_t p = centres_.columns();
    if (whitener_.empty() || model_->rank(unit) < static_cast<double>(p)) {
      std::vector<double> losses =
          model_
              ->loss_table({static_cast<Local>(unit)}, fitted_.clustering.coefficients,
                           fitted_.clustering.shared)
              .values();
      for (double& loss : losses) loss /= fitted_.scatter;
      return losses;
    }
    std::vector<double> whitened(p);
    multiply(whitener_.data(), p, p, means[unit], whitened.data());
    std::vector<double> found(centres_.rows());
    for (std::size_t cluster = 0; cluster < found.size(); ++cluster)
      found[cluster] = squared_distance(whitened.data(), centres_[cluster], p) / 2;
    return found;
  }

  Matrix means;

 private:
  void whiten_by_common_covariance() {
    const std::size_t p = centres_.columns();
    const Matrix& places = fitted_.places;
    std::vector<double> covariance(p * p);
    std::vector<double> away(p);
    for (std::size_t unit = 0; unit < places.rows(); ++unit) {
      for (std::size_t a = 0; a < p; ++a)
        away[a] = places[unit][a] - centres_[fitted_.clustering.labels[unit]][a];
      for (std::size_t a = 0; a < p; ++a)
        add_scaled(&covariance[a * p], away[a] / static_cast<double>(places.rows()), away.data(), p);
    }
    for (std::size_t a = 0; a < p; ++a)
      covariance[a * p + a] = covariance[a * p + a] * (1 + kOwnRidge) + kCommonRidge * fitted_.scatter;
    whitener_ = inverse_cholesky(covariance, p);
    for (std::size_t cluster = 0; cluster < centres_.rows(); ++cluster)
      multiply(whitener_.data(), p, p, fitted_.clustering.coefficients[cluster], centres_[cluster]);
  }

  const FittedClusters& fitted_;
  Matrix centres_;
  std::unique_ptr<Model> model_;
  std::vector<double> whitener_;
};

/// For a partition without a model of its own: by the neighbours, or else by the nearest centre.
std::vector<Prediction> predict_by_partition(const ModelType& type, const FittedClusters& fitted,
                                             const NewUnits& units) {
  const std::vector<Global>& labels = fitted.clustering.labels;
  const OwnEvidence evidence(type, fitted, units.rows);
  Votes sizes;
  for (const Global label : labels) ++sizes[label];
  std::vector<Votes> neighbours(units.rows.units());
  if (!units.edges.empty()) {
    for (const Edge& edge : units.edges) {
      if (edge.weight > 0) neighbours[edge.from][labels[edge.to]] += edge.weight;
    }
  } else if (fitted.has_coordinates && units.coordinates.columns() > 0) {
    neighbours = votes_of_nearest(fitted, units.coordinates);
  } else if (!fitted.has_coordinates && !fitted.is_round && fitted.places.columns() > 0) {
    neighbours = votes_of_nearest(fitted, evidence.means);
  }

  std::vector<Prediction> predictions;
  for (std::size_t unit = 0; unit < units.rows.units(); ++unit) {
    if (!neighbours[unit].empty()) {
      predictions.push_back(from_votes(Source::neighbours, neighbours[unit]));
    } else if (evidence.has_rows(unit)) {
      std::vector<double> posterior = evidence.costs(unit);
      for (std::size_t cluster = 0; cluster < posterior.size(); ++cluster)
        posterior[cluster] = std::log(sizes[static_cast<Global>(cluster)]) - posterior[cluster];
      log_sum_exp(posterior);
      Votes likely;
      for (std::size_t cluster = 0; cluster < posterior.size(); ++cluster) {
        if (!(posterior[cluster] < kNegligible)) likely[static_cast<Global>(cluster)] = posterior[cluster];
      }
      predictions.push_back(from_votes(Source::data, likely));
    } else {
      predictions.push_back(from_votes(Source::prior, sizes));
    }
  }
  return predictions;
}

std::vector<Prediction> predict_points(const FittedClusters& fitted, const Rows& rows) {
  const Matrix& centres = fitted.clustering.coefficients;
  const PointModel model = PointModel::from(fitted.selection_model, centres.rows(), centres.columns());
  Matrix points(rows.units(), centres.columns());
  std::vector<double> weights(rows.units());
  for (std::size_t unit = 0; unit < rows.units(); ++unit) weights[unit] = unit_mean(rows, unit, points[unit]);
  std::vector<Prediction> predictions;
  for (const auto& [clusters, background] : PointClassifier(model).classify(points, weights)) {
    Prediction prediction{weights[predictions.size()] == 0 ? Source::prior
                          : model.ellipses                 ? Source::data
                                                           : Source::neighbours,
                          {}};
    for (const auto& [probability, cluster] : clusters)
      prediction.clusters.emplace_back(probability * (1 - background), cluster);
    predictions.push_back(std::move(prediction));
  }
  return predictions;
}

std::vector<Prediction> predict_by_mixture(const ModelType& type, const FittedClusters& fitted,
                                           const NewUnits& units) {
  const Matrix memberships = mixture::predict_memberships(type, fitted, units);
  const Rows& rows = units.rows;
  const std::vector<float> variances =
      type.has_free_level ? Responses(rows, type.family).variances_at_origin() : std::vector<float>();
  std::vector<Prediction> predictions;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) {
    Votes likely;
    for (Global cluster = 0; std::cmp_less(cluster, memberships.columns()); ++cluster) {
      if (!(memberships[unit][cluster] < kNegligible)) likely[cluster] = memberships[unit][cluster];
    }
    bool has_outcome = false;
    for (std::size_t row = rows.first(unit); row < rows.first(unit + 1); ++row)
      has_outcome |= type.has_free_level ? variances[row] > 0 : value_or(rows.weights, row, 1) > 0;
    predictions.push_back(from_votes(has_outcome ? Source::data : Source::prior, likely));
  }
  return predictions;
}

std::vector<Prediction> predict_as_new(const ModelType& type, const FittedClusters& fitted,
                                       const NewUnits& units) {
  const std::string& kind = fitted.selection_model.kind;
  if (kind == PointModel::kKind && units.edges.empty()) return predict_points(fitted, units.rows);
  if (kind == mixture::kStoredKind && units.edges.empty()) return predict_by_mixture(type, fitted, units);
  return predict_by_partition(type, fitted, units);
}

/// A fitted unit has its cluster, first, and the probabilities that the fit gave it.
Prediction as_fitted(const FittedClusters& fitted, Global unit) {
  const Global label = fitted.clustering.labels[unit];
  const Matrix& memberships = fitted.memberships;
  const double own =
      memberships.columns() > 0 ? memberships[unit][label] : value_or(fitted.probabilities, unit, 1);
  Prediction prediction{Source::known, {{own, label}}};
  for (Global cluster = 0; std::cmp_less(cluster, memberships.columns()); ++cluster) {
    if (cluster != label && memberships[unit][cluster] >= kNegligible)
      prediction.clusters.emplace_back(memberships[unit][cluster], cluster);
  }
  std::stable_sort(prediction.clusters.begin() + 1, prediction.clusters.end(), std::greater<>());
  return prediction;
}

}  // namespace

std::vector<Prediction> predict_clusters(const ModelType& type, const FittedClusters& fitted,
                                         const NewUnits& units) {
  std::vector<Prediction> predictions = predict_as_new(type, fitted, units);
  for (std::size_t unit = 0; unit < predictions.size(); ++unit) {
    if (units.known_as[unit] >= 0) predictions[unit] = as_fitted(fitted, units.known_as[unit]);
  }
  return predictions;
}

}  // namespace pairfuse
