#pragma once

#include <vector>

#include "model/forms.hpp"
#include "select/regions/noise.hpp"
#include "select/regions/records.hpp"

namespace pairfuse {

/// A partition with its fit and its score. All but what is per node is alike on all ranks.
struct RegionFit {
  [[nodiscard]] std::size_t count() const { return departures.rows(); }

  std::vector<Local> labels;  ///< Per node.
  Matrix departures;          ///< Per region, from the pooled fit.
  std::vector<double> shared;
  Noise noise;
  double criterion = 0;
};

/// The units' deviances near a fit, in units of its innovations' variance.
struct UnitRecords {
  Matrix records;      ///< Per node.
  double squares = 0;  ///< Σ gain over all units: the deviance of the pooled fit above their own.
  double values = 0;   ///< Its degrees of freedom.
};

/// How far the units' records follow a fit's noise.
enum class Weighting {
  none,       ///< The loss as it is.
  variances,  ///< Divided by the noise's variances.
  full,       ///< Also with Student's weights, and without the trend.
};

/// The loss of a problem as a quadratic in the regions' coefficients. Calls that take a fit are collective.
class RegionLoss {
 public:
  /// Collective. `pooled` has the pooled fit in every row. `local_variances` are the nodes' relative ones, or
  /// empty.
  RegionLoss(const RegionProblem& problem, const Point& pooled, std::vector<double> local_variances);

  [[nodiscard]] const RecordForm& form() const { return form_; }
  [[nodiscard]] const std::vector<double>& local_variances() const { return local_variances_; }
  /// These regions, each at the pooled fit.
  [[nodiscard]] RegionFit at_pooled(std::vector<Local> labels, std::size_t count) const;
  /// The fit's coefficients on the nodes.
  [[nodiscard]] Point on_nodes(const RegionFit& fit) const;
  /// Minimises the loss over the regions' coefficients and the shared ones, from the pooled fit.
  RegionFit fitted(std::vector<Local> labels, std::size_t count);
  /// Minimises it over the regions' coefficients, from the last fit, which must be this one.
  void refit(RegionFit& fit, Weighting weighting);
  /// What a search should minimise near this fit.
  UnitRecords records(const RegionFit& fit, Weighting weighting);

  /// Calls `visit(node, score, curvature)` with minus the gradient of each node's expansion at its
  /// region's coefficients, or at the pooled fit unless `at_regions`.
  template <class Visit>
  void for_each_score(const RegionFit& fit, bool at_regions, Visit visit) const {
    with_form(model_.shape(), [&](const auto& form) {
      auto beta = scratch_row(form.p);
      auto score = scratch_row(form.p);
      for (std::size_t node = 0; node < expansion_.nodes(); ++node) {
        copy_row(beta.data(), pooled_.data(), form.p);
        if (at_regions) add_scaled(beta.data(), 1, fit.departures[fit.labels[node]], form.p);
        node_gradient(form, expansion_, node, beta.data(), fit.shared, score.data());
        for (std::size_t k = 0; k < form.p; ++k) score[k] = -score[k];
        visit(node, score.data(), expansion_.curvature(node));
      }
    });
  }

 private:
  void expand_at(const RegionFit& fit);
  /// Calls `visit(node, record, weight)` with each node's record and the factor on it.
  template <class Visit>
  void for_each_record(const RegionFit& fit, Weighting weighting, Visit visit) const;
  /// Per region, the sum of its units' records.
  [[nodiscard]] Matrix region_records(const RegionFit& fit, Weighting weighting) const;
  /// Takes a Newton step for a loss that is not quadratic, and returns the fall in deviance that it predicts.
  double newton_step(RegionFit& fit, Matrix records);

  const RegionProblem& problem_;
  const Model& model_;
  RecordForm form_;
  std::vector<double> pooled_;
  std::vector<double> pooled_shared_;
  std::vector<double> local_variances_;
  Quadratic expansion_;
};

}  // namespace pairfuse
