#include "solver/fusion.hpp"

#include <cmath>

#include "model/dense.hpp"
#include "model/forms.hpp"
#include "solver/estimates.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

struct Moments {
  double curvature = 0;  // Σ h
  double squares = 0;    // Σ h ‖β‖²
  double scatter = 0;    // Σ h ‖β − their mean‖²
};

/// Of the points that one Newton step reaches from `at`, which are finite even where the own fits are not.
Moments moments_of(const Communicator& comm, const Quadratic& quadratic, const Point& at) {
  Moments moments;
  with_form(quadratic.shape, [&](const auto& form) {
    const auto p = form.p;
    auto target = scratch_row(p);
    const auto for_each_target = [&](auto visit) {
      for (std::size_t node = 0; node < quadratic.nodes(); ++node) {
        const double curvature = form.mean(quadratic.curvature(node));
        if (curvature <= 0) continue;
        node_gradient(form, quadratic, node, at.beta[node], at.shared, target.data());
        for (std::size_t k = 0; k < p; ++k) target[k] = at.beta[node][k] - target[k] * (1 / curvature);
        visit(curvature);
      }
    };
    auto mean = scratch_row(p);
    double total = 0;
    for_each_target([&](double curvature) {
      add_scaled(mean.data(), curvature, target.data(), p);
      total += curvature;
    });
    comm.sum(mean);
    moments.curvature = std::max(comm.sum(total), std::numeric_limits<double>::min());
    for (double& entry : mean) entry /= moments.curvature;
    double scatter = 0;
    for_each_target(
        [&](double curvature) { scatter += curvature * squared_distance(target.data(), mean.data(), p); });
    moments.scatter = comm.sum(scatter);
    moments.squares = moments.scatter + moments.curvature * dot(mean.data(), mean.data(), p);
  });
  return moments;
}

/// True if the per-unit coefficients can take over what some combination of shared ones does.
bool absorbs_shared(const Communicator& comm, const Quadratic& quadratic) {
  const std::size_t q = quadratic.shape.q;
  if (q == 0) return false;
  std::vector<double> diagonal(q);
  for (std::size_t j = 0; j < q; ++j) diagonal[j] = quadratic.shared_curvature[j * q + j];
  comm.sum(diagonal);
  return !dependent_columns(schur_complement(comm, quadratic), diagonal).empty();
}

}  // namespace

Fusion::Fusion(const LocalGraph& local_graph, const Buffer<double>& edge_weights, const Model& loss,
               Penalty edge_penalty, Point own_fit)
    : graph(local_graph),
      weights(edge_weights),
      model(loss),
      penalty(edge_penalty),
      connected(components(graph, [&](std::size_t edge) { return weights[edge] > 0; })) {
  if (!model.is_quadratic()) {
    // A coefficient can be infinite only for a whole component, so this start is already far out along it.
    pooled_by_component_ = pooled();
    minimise(comm(), model, &connected, pooled_by_component_);
    fused_objective = comm().sum(model.objective(pooled_by_component_));
  }
  const Point& first = model.is_quadratic() ? own_fit : pooled_by_component_;
  model.expand(first, expansion);
  loss_constant = comm().sum(model.sums().loss_constant);
  own_objective = comm().sum(model.objective(own_fit));

  const Moments moments = moments_of(comm(), expansion, first);
  mean_curvature = moments.curvature / static_cast<double>(graph.nodes().total());
  // A factored curvature is damped, which leaves an error even where there is nothing to fuse.
  const double least_share = model.shape().curvature == Curvature::isotropic ? 1e-20 : 0.01 * kDamping;
  const double rounding = 1e-13 * moments.scatter + least_share * moments.squares;
  DataSums sums = model.sums();
  comm().sum_fields(sums);
  least_scale = std::max(
      model.is_quadratic() ? rounding : rounding + 1e-4 * sums.mean_weight() + 1e-9 * sums.trials, 1e-290);
  spread = std::sqrt((moments.scatter + least_scale) / moments.curvature);

  bool singular_here = false;
  for (std::size_t unit = 0; unit < model.units(); ++unit) singular_here |= model.is_singular(unit);
  is_singular = comm().any(singular_here) || absorbs_shared(comm(), expansion);
  runs_off.resize(model.units());
  for (std::size_t unit = 0; unit < model.units() && !model.is_quadratic(); ++unit)
    runs_off[unit] = model.is_unbounded(unit, own_fit.beta[unit], own_fit.shared.data());
  has_closed_form_ = model.shape().curvature == Curvature::isotropic && !model.has_ridge();
  if (!has_closed_form_) own_ = std::move(own_fit);
}

Point Fusion::pooled() const {
  const std::size_t stride = model.shape().stride();
  if (!pooled_) {
    const Point fit = pooled_fit(comm(), graph.nodes(), model);
    pooled_.emplace(1, model.shape()).shared = fit.shared;
    if (model.units() > 0) copy_row(pooled_->beta[0], fit.beta[0], stride);
  }
  Point point(model.units(), model.shape());
  point.shared = pooled_->shared;
  for (std::size_t unit = 0; unit < model.units(); ++unit)
    copy_row(point.beta[unit], pooled_->beta[0], stride);
  return point;
}

const Point& Fusion::shrunken() const {
  if (!shrunken_) shrunken_ = are_own_fits_finite(model) ? own() : shrunken_fits(comm(), model, pooled());
  return *shrunken_;
}

}  // namespace pairfuse
