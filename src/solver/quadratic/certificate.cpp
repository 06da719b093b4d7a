#include "solver/quadratic/certificate.hpp"

#include <cmath>

#include "model/forms.hpp"
#include "solver/kernels/survey.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// Where the loss is flat, this share of the curvature nearby stands in for it in the KKT residual.
constexpr double kFlatShare = 1e-3;
/// No coefficient is taken to be further from its optimum than this many times their spread.
constexpr double kFurthestMove = 30;

/// Sets γ to the expansion's minimiser for this β.
void fit_shared(const Communicator& comm, const Quadratic& expansion, Point& point) {
  const std::size_t q = expansion.shape.q;
  if (q == 0) return;
  std::vector<double> inverse = expansion.shared_curvature;
  std::vector<double> gradient = shared_gradient(expansion, point);
  comm.sum(inverse);
  comm.sum(gradient);
  invert(inverse.data(), q, 0, inverse.data());
  for (std::size_t j = 0; j < q; ++j) point.shared[j] -= dot(&inverse[j * q], gradient.data(), q);
}

/// Returns F, and the edges' slack in `slack`. Adds the duals to `force`.
template <class Real>
double survey(const Fusion& fusion, double lambda, Point& at, const Real* dual, Point& force, double& slack) {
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
  const double decrement = newton_step(fusion.comm(), expansion, at, {}, step);
  if (fusion.model.is_quadratic()) return decrement / 2;
  const double gap =
      fusion.comm().sum(fusion.model.dual_gap(at, step).value_or(std::numeric_limits<double>::infinity()));
  return std::isfinite(gap) ? std::optional(gap) : std::nullopt;
}

/// The loss's share of the KKT residual: a Newton decrement of ∇l + s. `step` holds s on entry.
double kkt_share(const Fusion& fusion, const Quadratic& expansion, const Point& at, Point& step) {
  const Model& model = fusion.model;
  std::vector<double> shifts(model.units());
  with_form(expansion.shape, [&](const auto& form) {
    auto residual = scratch_row(form.p);
    for (std::size_t node = 0; node < shifts.size(); ++node) {
      node_gradient(form, expansion, node, at.beta[node], at.shared, residual.data());
      add_scaled(residual.data(), 1, step.beta[node], form.p);
      const double curvature = form.mean(expansion.curvature(node));
      if (!model.is_quadratic())
        shifts[node] = trust_shift(residual.data(), form.p, kFurthestMove * fusion.spread);
      if (model.is_singular(node))
        shifts[node] += kFlatShare * (curvature > 0 ? curvature : fusion.mean_curvature);
    }
  });
  const double decrement = newton_step(
      fusion.comm(), expansion, at, {shifts, fusion.is_singular ? kFlatShare : Shifts().shared_share}, step);
  // On the way to an infinite optimum, the error is the whole decrement rather than half of it.
  return model.is_quadratic() ? decrement / 2 : decrement;
}

/// Returns the loss's share of the gap, and which kind it is.
std::pair<double, GapKind> stationarity_gap(const Fusion& fusion, const Quadratic& expansion, const Point& at,
                                            Point force) {
  if (fusion.is_singular || !fusion.model.has_dual())
    return {kkt_share(fusion, expansion, at, force), GapKind::kkt};
  Point spare = fusion.model.is_quadratic() ? Point() : force;
  const std::optional<double> share = dual_share(fusion, expansion, at, force);
  if (!share) return {kkt_share(fusion, expansion, at, spare), GapKind::kkt};
  return {*share, fusion.penalty.type->concave ? GapKind::kkt : GapKind::duality};
}

}  // namespace

template <class Real>
Candidate certify(const Fusion& fusion, const Quadratic& expansion, double lambda, Piecewise piecewise,
                  Real* dual) {
  const LocalGraph& graph = fusion.graph;
  const Shape& shape = expansion.shape;
  graph.mirror_cut(dual + graph.interior() * shape.stride(), shape.stride());
  Point& point = piecewise.point;
  fit_shared(fusion.comm(), expansion, point);

  Point force(graph.padded_nodes(), shape);
  double slack = 0;
  const double objective = survey(fusion, lambda, point, dual, force, slack);
  Quadratic fresh;
  if (!fusion.model.is_quadratic()) fusion.model.expand(point, fresh);
  const auto [imbalance, kind] =
      stationarity_gap(fusion, fusion.model.is_quadratic() ? expansion : fresh, point, std::move(force));
  const double gap = slack + imbalance;
  // F − F₀ at the optimum is at least the scale less the gap.
  const double scale = fusion.error_scale(objective);
  const double relative = gap / std::max(fusion.error_scale(objective - gap), 1e-3 * scale);
  return {std::move(piecewise), objective, relative, kind};
}

template <class Real>
double objective_at(const Fusion& fusion, double lambda, Point& at, const Real* dual) {
  Point force(at.beta.rows(), fusion.model.shape());
  double slack = 0;
  return survey(fusion, lambda, at, dual, force, slack) + fusion.loss_constant;
}

template Candidate certify(const Fusion&, const Quadratic&, double, Piecewise, float*);
template Candidate certify(const Fusion&, const Quadratic&, double, Piecewise, double*);
template double objective_at(const Fusion&, double, Point&, const float*);
template double objective_at(const Fusion&, double, Point&, const double*);

}  // namespace pairfuse
