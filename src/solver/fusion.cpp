#include "solver/fusion.hpp"

#include <cmath>

#include "model/dense.hpp"
#include "model/forms.hpp"
#include "model/regression.hpp"
#include "solver/estimates.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// The relative rounding of a sum over many rows.
constexpr double kDigitsOfSum = 1e-13;
/// Keeps a relative gap finite where all data are equal.
constexpr double kLeastScale = 1e-290;
/// In row weights: a difference in log-likelihood that no inference could notice.
constexpr double kLeastLikelihood = 1e-4;

struct Moments {
  double curvature = 0;  // Σ h
  double squares = 0;    // Σ h ‖β‖²
  double scatter = 0;    // Σ h ‖β − their mean‖²
  std::vector<double> mean;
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
    moments.mean.assign(mean.begin(), mean.end());
  });
  return moments;
}

/// The root mean square of the units' Newton steps from the pooled fit. Each is taken with the mean of the
/// unit's curvature and that of all, so that none is wild.
double mean_step(const Communicator& comm, const Quadratic& quadratic, const Quadratic& total,
                 const Point& pooled) {
  const auto nodes = static_cast<double>(comm.count(quadratic.nodes()));
  std::vector<double> curvature(quadratic.shape.curvature_size());
  double squares = 0;
  with_form(quadratic.shape, [&](auto form) {
    auto gradient = scratch_row(form.p);
    auto step = scratch_row(form.p);
    for (std::size_t node = 0; node < quadratic.nodes(); ++node) {
      for (std::size_t k = 0; k < curvature.size(); ++k)
        curvature[k] = (quadratic.curvature(node)[k] + total.curvature(0)[k] / nodes) / 2;
      node_gradient(form, quadratic, node, pooled.beta[node], pooled.shared, gradient.data());
      form.factor(curvature.data(), 0);
      form.solve(gradient.data(), step.data());
      squares += dot(step.data(), step.data(), form.p);
    }
  });
  return std::sqrt(comm.sum(squares) / nodes);
}

/// Estimating equations may have no solution for units that have little in common, so the fits that only
/// serve as starts and scales are those of independent rows. Null if the model has no such trouble.
std::unique_ptr<Model> without_correlation(const Model& model) {
  if (model.is_quadratic() || !solves_equations(model)) return nullptr;
  std::unique_ptr<Model> independent = model.regression()->exact_copy();
  independent->correlated()->set_correlation(0);
  return independent;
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
               Penalty edge_penalty, Point own_fit, const FirstFits* known)
    : graph(local_graph),
      weights(edge_weights),
      model(loss),
      penalty(edge_penalty),
      connected(components(graph, [&](std::size_t edge) { return weights[edge] > 0; })),
      exact_model_(model.with_exact_curvature()) {
  const Shape& shape = model.shape();
  if (!model.is_quadratic() || shape.curvature == Curvature::dense) {
    // A coefficient can be infinite only for a whole component, so this start is already far out along it.
    const std::unique_ptr<Model> independent = without_correlation(model);
    const Model& losses = independent ? *independent : model;
    keep_pooled(known != nullptr ? known->pooled : pooled_fit(comm(), graph.nodes(), losses));
    pooled_by_component_ = pooled();
    if (connected.count > 1) minimise(comm(), losses, &connected, pooled_by_component_);
    if (known != nullptr) shrunken_ = known->shrunken;
    if (independent && !shrunken_) shrunken_ = shrunken_fits(comm(), losses, pooled());
    fused_objective = comm().sum(model.objective(pooled_by_component_));
  }
  const Point& first = model.is_quadratic() ? own_fit : pooled_by_component_;
  // A quadratic loss is its own expansion anywhere, but own fits may be so large that they cost digits.
  model.expand(std::isfinite(fused_objective) ? pooled_by_component_ : own_fit, expansion);
  loss_constant = comm().sum(model.sums().loss_constant);
  own_objective = comm().sum(model.objective(own_fit));

  measure_scales(first);

  bool singular_here = false;
  for (std::size_t unit = 0; unit < model.units(); ++unit) singular_here |= model.is_singular(unit);
  is_singular = comm().any(singular_here) || absorbs_shared(comm(), expansion);
  runs_off.resize(model.units());
  for (std::size_t unit = 0; unit < model.units() && !model.is_quadratic(); ++unit)
    runs_off[unit] = model.is_unbounded(unit, own_fit.beta[unit], own_fit.shared.data());
  has_closed_form_ = model.shape().curvature == Curvature::isotropic && !model.has_ridge();
  if (!has_closed_form_) own_ = std::move(own_fit);
}

void Fusion::measure_scales(const Point& first) {
  const Shape& shape = model.shape();
  const Moments moments = moments_of(comm(), expansion, first);
  flat_curvature = mean_curvature = moments.curvature / static_cast<double>(graph.nodes().total());
  rounding = kLastDigits * kLastDigits * moments.squares;
  // Dense blocks are inverted with a damping, which costs a few more digits of the distance from the centre.
  constexpr double kDampedDigits = 100 * kDamping;
  if (shape.curvature == Curvature::dense) rounding += kDampedDigits * kDampedDigits * moments.scatter;
  DataSums sums = model.sums();
  comm().sum_fields(sums);
  // F − F₀ is a difference of sums, and a loss that is not quadratic only approaches its infimum.
  const double span = shape.curvature == Curvature::dense ? fused_objective - own_objective : moments.scatter;
  least_scale = std::max(kDigitsOfSum * span + least_noticed(), kLeastScale);
  if (!model.is_quadratic())
    least_scale += kLeastLikelihood * sums.mean_weight() + kDigitsOfSum * sums.trials;
  radius = spread = std::sqrt((moments.scatter + least_scale) / moments.curvature);
  centre = Point(1, shape);
  copy_row(centre.beta[0], moments.mean.data(), shape.p);
  if (shape.curvature == Curvature::dense) {
    const Quadratic total = pooled_quadratic(comm(), expansion);
    DenseForm form(shape.p);
    form.factor(total.curvature(0), kLeastCurvature * moments.curvature);
    flat_curvature = 1 / form.mean(form.factors()) / static_cast<double>(graph.nodes().total());
    radius =
        std::hypot(mean_step(comm(), expansion, total, pooled()), std::sqrt(least_scale / moments.curvature));
    centre = *pooled_;
  }
}

void Fusion::keep_pooled(const Point& fit) const {
  pooled_.emplace(1, model.shape()).shared = fit.shared;
  // A rank may have no units.
  std::vector<double>& row = pooled_->beta.values();
  std::ranges::fill(row, -std::numeric_limits<double>::infinity());
  if (model.units() > 0) copy_row(row.data(), fit.beta[0], row.size());
  comm().max(row);
}

Point Fusion::pooled() const {
  const std::size_t stride = model.shape().stride();
  if (!pooled_) keep_pooled(pooled_fit(comm(), graph.nodes(), model));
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
