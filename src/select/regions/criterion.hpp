#pragma once

#include <vector>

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

/// Fits and scores partitions of one problem (docs/regions.md). All calls are collective.
class RegionCriterion {
 public:
  /// `pooled` has the pooled fit in every row. `local_variances` are the nodes' relative ones, or empty.
  RegionCriterion(const RegionProblem& problem, const Point& pooled, std::vector<double> local_variances);

  [[nodiscard]] const RecordForm& form() const { return form_; }
  [[nodiscard]] const Predecessors& predecessors() const { return predecessors_; }
  /// `cost` is that of the partition itself.
  RegionFit score(std::vector<Local> labels, std::size_t count, double cost);
  /// What a search should minimise, if the noise is that of `fit`. Unless `robust`, outliers keep their
  /// weight.
  UnitRecords weighted_records(const RegionFit& fit, bool robust);
  /// The same for the loss as it is.
  UnitRecords plain_records(const RegionFit& fit);
  /// The least variance that the model or the data's rounding allows, in the units of `weighted_records`.
  [[nodiscard]] double least_variance(const Noise& noise) const;
  /// The fit's coefficients on the nodes.
  [[nodiscard]] Point on_nodes(const RegionFit& fit) const;

 private:
  void expand_at(const RegionFit& fit);
  /// Calls `visit(node, score)` with minus the gradient of each node's expansion at its region's fit, or at
  /// the pooled fit if there are no `departures`.
  template <class Visit>
  void for_each_score(const RegionFit& fit, const Matrix* departures, Visit visit) const;
  /// Calls `visit(node, record)` with each node's record under this noise, or with its own if there is none.
  template <class Visit>
  void for_each_record(const RegionFit& fit, const Noise* noise, bool robust, Visit visit) const;
  UnitRecords records(const RegionFit& fit, const Noise* noise, bool robust);
  void refit(RegionFit& fit, const Noise* noise);
  Residuals residuals(const RegionFit& fit);

  const RegionProblem& problem_;
  const Model& model_;
  RecordForm form_;
  Predecessors predecessors_;
  std::vector<double> pooled_;
  std::vector<double> pooled_shared_;
  std::vector<double> local_variances_;
  bool has_local_variances_;
  Quadratic expansion_;
  std::vector<double> least_variances_;  // Per column.
  Matrix dither_;                        // Per node, added to its residuals; empty if the variance is known.
};

}  // namespace pairfuse
