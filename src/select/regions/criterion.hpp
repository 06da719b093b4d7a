#pragma once

#include <vector>

#include "select/regions/region_loss.hpp"

namespace pairfuse {

/// Fits and scores partitions of one problem (docs/regions.md). All calls are collective.
class RegionCriterion {
 public:
  /// The arguments are those of `RegionLoss`.
  RegionCriterion(const RegionProblem& problem, const Point& pooled, std::vector<double> local_variances);

  [[nodiscard]] RegionLoss& loss() { return loss_; }
  [[nodiscard]] const Predecessors& predecessors() const { return predecessors_; }
  /// `cost` is that of the partition itself.
  RegionFit score(std::vector<Local> labels, std::size_t count, double cost);
  /// The least variance that the model or the data's rounding allows, in the units of weighted records.
  [[nodiscard]] double least_variance(const Noise& noise) const;

 private:
  /// The standardised scores. They are the residuals if the model has no variance of its own.
  [[nodiscard]] Residuals scores(const RegionFit& fit) const;
  /// Scales each unit's scores so that their squares add up to its deviance.
  void scale_to_deviances(const RegionFit& fit, Residuals& residuals) const;
  /// `weights` are Student's, from an earlier fit, or empty.
  [[nodiscard]] Noise noise_of(const RegionFit& fit, const std::vector<double>& weights) const;
  /// Where units differ in weight, fits the coefficients and the noise in turn.
  void reweight(RegionFit& fit);

  const RegionProblem& problem_;
  RegionLoss loss_;
  Predecessors predecessors_;
  bool has_local_variances_;
  std::vector<double> least_variances_;  // Per column.
  Matrix jitter_;                        // Per node, added to its residuals; empty if the variance is known.
};

}  // namespace pairfuse
