#include "solver/quadratic/certificate.hpp"

#include <cmath>

#include "model/forms.hpp"
#include "solver/kernels/residuals.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// Where a loss flattens out, the optimum may be this many times the coefficients' radius away.
constexpr double kFlatRadii = 30;

/// The Newton step of γ and of all β_i alike, with its squared decrement. No penalty acts on such a move, and
/// it may be a long one where a shared term nearly repeats a varying one.
std::pair<Point, double> common_step(const Fusion& fusion, const Quadratic& expansion, const Point& point) {
  const Partition all = single_group(fusion.comm(), fusion.graph.nodes());
  const Point origin(all.parts, expansion.shape);
  Point step = origin;
  const double decrement =
      newton_step(fusion.comm(), quadratic_of_shifts(expansion, point, all), origin, {}, step);
  return {std::move(step), decrement};
}

void fit_shared(const Fusion& fusion, const Quadratic& expansion, Point& point) {
  if (expansion.shape.q == 0) return;
  const Point step = common_step(fusion, expansion, point).first;
  add_scaled(point.shared.data(), 1, step.shared.data(), expansion.shape.q);
  for (std::size_t node = 0; node < expansion.nodes(); ++node)
    add_scaled(point.beta[node], 1, step.beta[0], expansion.shape.p);
}

/// Returns F, and the edges' slack in `slack`. Adds the duals to `force`.
template <class Real>
double sum_over_edges(const Fusion& fusion, double lambda, Point& at, const Real* dual, Point& force,
                      double& slack) {
  const LocalGraph& graph = fusion.graph;
  const CertifyArrays<Real> arrays{at.beta.columns(), graph.from(), graph.to(), fusion.weights.data(), lambda,
                                   fusion.penalty,    dual,         at.beta[0], force.beta[0]};
  std::array sums{fusion.model.objective(at), 0.0};
  graph.overlap(at.beta[0], arrays.stride, [&](std::size_t begin, std::size_t end) {
    const CertifySums part = certify_edges(arrays, begin, end, graph.interior());
    sums[0] += part.penalty;
    sums[1] += part.slack;
  });
  fusion.comm().sum(sums);
  slack = sums[1];
  return sums[0];
}

/// The loss's share of the duality gap, if the dual bound is finite. `step` holds s on entry.
std::optional<double> dual_share(const Fusion& fusion, const Quadratic& expansion, const Point& at,
                                 Point& step) {
  const double decrement = newton_step(fusion.comm(), expansion, at, {{}, 0}, step);
  if (fusion.model.is_quadratic()) return decrement / 2;
  const double gap =
      fusion.comm().sum(fusion.model.dual_gap(at, step).value_or(std::numeric_limits<double>::infinity()));
  return std::isfinite(gap) ? std::optional(gap) : std::nullopt;
}

/// The loss's share of the KKT residual. `step` holds s on entry. The residual ∇l + s is split as Hd + n by a
/// damped Newton step d. The first part can gain d'Hd / 2. What is left lies where the loss is flat, and can
/// gain R‖n_i‖ per unit if no β_i is further than R from its optimum.
double kkt_share(const Fusion& fusion, const Quadratic& expansion, const Point& at, Point& step) {
  // With more damping, n would also take a part of the residual in the directions that have curvature.
  constexpr double kLongestStep = 10;
  const Model& model = fusion.model;
  const std::size_t p = expansion.shape.p;
  const bool seeks_infimum =
      !model.is_quadratic() && !fusion.penalty.type->concave && !solves_equations(model);
  const double radius = (seeks_infimum ? kFlatRadii : 1) * fusion.radius;
  std::vector<double> shifts(model.units());
  with_form(expansion.shape, [&](const auto& form) {
    auto residual = scratch_row(form.p);
    for (std::size_t node = 0; node < shifts.size(); ++node) {
      node_gradient(form, expansion, node, at.beta[node], at.shared, residual.data());
      add_scaled(residual.data(), 1, step.beta[node], form.p);
      shifts[node] = trust_shift(residual.data(), form.p, kLongestStep * radius);
    }
  });
  const double decrement = newton_step(fusion.comm(), expansion, at, {shifts, 0}, step);
  std::array<double, 2> sums{};  // Σ d'n and Σ ‖n‖, with n = shift · d.
  for (std::size_t node = 0; node < shifts.size(); ++node) {
    const double length = std::sqrt(dot(step.beta[node], step.beta[node], p));
    const double noise = kLastDigits * std::sqrt(dot(expansion.linear(node), expansion.linear(node), p));
    sums[0] += shifts[node] * length * length;
    sums[1] += std::max(shifts[node] * length - noise, 0.0);
  }
  fusion.comm().sum(sums);
  // On the way to an infinite optimum, the error is the whole decrement rather than half of it.
  const double share = std::max(decrement - sums[0], 0.0) / (model.is_quadratic() ? 2 : 1) + radius * sums[1];
  // The common move is not bound by the radius, and `fit_shared` has made it only in a damped model.
  return seeks_infimum && expansion.shape.q > 0 ? std::max(share, common_step(fusion, expansion, at).second)
                                                : share;
}

/// Returns the loss's share of the gap, and which kind it is.
std::pair<double, GapKind> stationarity_gap(const Fusion& fusion, const Quadratic& expansion, const Point& at,
                                            Point force) {
  const bool is_concave = fusion.penalty.type->concave;
  if (fusion.is_singular || !fusion.model.has_dual() || (is_concave && !fusion.model.is_quadratic()))
    return {kkt_share(fusion, expansion, at, force), GapKind::kkt};
  Point spare = fusion.model.is_quadratic() ? Point() : force;
  const std::optional<double> share = dual_share(fusion, expansion, at, force);
  if (!share) return {kkt_share(fusion, expansion, at, spare), GapKind::kkt};
  return {*share, is_concave ? GapKind::kkt : GapKind::duality};
}

}  // namespace

template <class Real>
Candidate certify(const Fusion& fusion, const Quadratic& expansion, double lambda, Piecewise piecewise,
                  Real* dual) {
  const LocalGraph& graph = fusion.graph;
  const Shape& shape = expansion.shape;
  graph.mirror_cut(dual + graph.interior() * shape.stride(), shape.stride());
  Point& point = piecewise.point;
  fit_shared(fusion, expansion, point);

  Point force(graph.padded_nodes(), shape);
  double slack = 0;
  const double objective = sum_over_edges(fusion, lambda, point, dual, force, slack);
  Quadratic fresh;
  if (!fusion.model.is_quadratic()) fusion.exact_model().expand(point, fresh);
  const auto [imbalance, kind] =
      stationarity_gap(fusion, fusion.model.is_quadratic() ? expansion : fresh, point, std::move(force));
  const double gap = std::max(slack + imbalance - fusion.rounding, 0.0);
  // F − F₀ at the optimum is at least the scale less the gap. Far from it, the ratio only has to stay finite.
  constexpr double kLeastShareOfScale = 1e-3;
  const double scale = fusion.error_scale(objective);
  const double relative = gap / std::max(fusion.error_scale(objective - gap), kLeastShareOfScale * scale);
  return {std::move(piecewise), objective, relative, kind};
}

template <class Real>
double objective_at(const Fusion& fusion, double lambda, Point& at, const Real* dual) {
  Point force(at.beta.rows(), fusion.model.shape());
  double slack = 0;
  return sum_over_edges(fusion, lambda, at, dual, force, slack) + fusion.loss_constant;
}

template Candidate certify(const Fusion&, const Quadratic&, double, Piecewise, float*);
template Candidate certify(const Fusion&, const Quadratic&, double, Piecewise, double*);
template double objective_at(const Fusion&, double, Point&, const float*);
template double objective_at(const Fusion&, double, Point&, const double*);

}  // namespace pairfuse
