#pragma once

#include "graph/components.hpp"
#include "model/model.hpp"
#include "model/penalty.hpp"
#include "solver/estimates.hpp"

namespace pairfuse {

/// The relative error of a number that a few operations have rounded.
inline constexpr double kLastDigits = 16 * std::numeric_limits<double>::epsilon();

/// The problem of docs/method.md on one rank's nodes, all but λ. It refers to its parts, which must outlive
/// it.
struct Fusion {
  /// Collective. `own_fit` is each unit's own fit. What is `known` need not be found again.
  Fusion(const LocalGraph& local_graph, const Buffer<double>& edge_weights, const Model& loss,
         Penalty edge_penalty, Point own_fit, const FirstFits* known = nullptr);

  [[nodiscard]] const Communicator& comm() const { return graph.comm(); }
  /// F − F₀, from an objective without the loss's constant, but no less than rounding allows.
  [[nodiscard]] double error_scale(double objective) const {
    return std::max(std::min(objective, fused_objective) - own_objective, least_scale);
  }

  /// Each unit's own fit.
  [[nodiscard]] Point own() const { return has_closed_form_ ? model.closed_form().value_or(Point()) : own_; }
  /// Unless the loss is quadratic: the fit with one set of coefficients per component, where `expansion` was
  /// taken.
  [[nodiscard]] const Point& start() const { return pooled_by_component_; }
  /// Collective the first time. The fit with one set of coefficients, in every node's row.
  [[nodiscard]] Point pooled() const;
  /// Collective the first time. The own fits drawn a little toward the pooled fit, and so always finite.
  [[nodiscard]] const Point& shrunken() const;
  /// Stands in for the curvature of a node that has next to none.
  [[nodiscard]] double least_curvature() const { return kLeastCurvatureShare * mean_curvature; }
  /// A change in F that stands out from `rounding`.
  [[nodiscard]] double least_noticed() const { return kRoundingMargin * rounding; }
  /// The model, with the loss's own curvature even where the steps use more.
  [[nodiscard]] const Model& exact_model() const { return exact_model_ ? *exact_model_ : model; }

  const LocalGraph& graph;
  const Buffer<double>& weights;
  const Model& model;
  Penalty penalty;
  Quadratic expansion;
  /// The connected components of the edges with a positive weight.
  Partition connected;

  double loss_constant = 0;
  double own_objective = 0;
  /// Of a point with everything fused, where one is at hand. The optimum is no higher.
  double fused_objective = std::numeric_limits<double>::infinity();
  double least_scale = 0;
  /// The error in F that the rounding of the coefficients may cause.
  double rounding = 0;
  double mean_curvature = 0;
  /// The harmonic mean of the eigenvalues of the units' mean Hessian, which is near the least of them.
  double flat_curvature = 0;
  /// A typical distance of a unit's coefficients from their mean.
  double spread = 0;
  /// The same with each direction weighed by its own curvature, so that it is far larger where covariates are
  /// nearly collinear.
  double radius = 0;
  /// One row of coefficients in the midst of the units', alike on all ranks.
  Point centre;
  /// Some direction of the coefficients leaves the loss unchanged, so that the dual bound is not finite.
  bool is_singular = false;
  /// Per node: on its own rows, a coefficient would be infinite.
  std::vector<bool> runs_off;

 private:
  static constexpr double kLeastCurvatureShare = 1e-5;
  static constexpr double kRoundingMargin = 1e3;

  void keep_pooled(const Point& fit) const;
  /// Sets all from `least_scale` to `centre`. `first` is where the expansion holds.
  void measure_scales(const Point& first);

  bool has_closed_form_ = false;  // The own fits are then found again when needed, rather than kept.
  std::unique_ptr<Model> exact_model_;
  Point own_;
  Point pooled_by_component_;
  mutable std::optional<Point> pooled_;  // One row of it.
  mutable std::optional<Point> shrunken_;
};

}  // namespace pairfuse
