#include "solver/certificate.hpp"

#include <cmath>

#include "model/forms.hpp"
#include "solver/kernels/survey.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// Where the loss is flat, this share of the curvature nearby stands in for it in the KKT residual.
constexpr double kFlatShare = 1e-3;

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

/// The loss's share of the gap, from how far ∇l + s is from zero. `step` holds s on entry.
double stationarity_gap(const Fusion& fusion, const Quadratic& expansion, const Point& at, Point& step, GapKind& kind) {
  const Model& model = fusion.model;
  Shifts shifts;
  std::vector<double> flat;
  if (fusion.is_singular) {
    flat = mean_curvatures(expansion);
    for (std::size_t node = 0; node < flat.size(); ++node) {
      flat[node] = model.is_singular(node) ? kFlatShare * (flat[node] > 0 ? flat[node] : fusion.mean_curvature) : 0;
    }
    shifts = {flat, kFlatShare};
  }
  const double decrement = newton_step(fusion.comm(), expansion, at, shifts, step);
  const bool has_dual = !fusion.is_singular && model.has_dual();
  kind = has_dual && !fusion.penalty.type->concave ? GapKind::duality : GapKind::kkt;
  if (model.is_quadratic()) return decrement / 2;
  if (has_dual) {
    const double gap = fusion.comm().sum(model.dual_gap(at, step).value_or(std::numeric_limits<double>::infinity()));
    if (std::isfinite(gap)) return gap;
  }
  // On the way to an infinite optimum, the error is the whole decrement rather than half of it.
  kind = GapKind::kkt;
  return decrement;
}

}  // namespace

template <class Real>
Candidate certify(const Fusion& fusion, const Quadratic& expansion, double lambda, Piecewise piecewise, Real* dual) {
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
  GapKind kind = GapKind::duality;
  const double gap = slack + stationarity_gap(fusion, fusion.model.is_quadratic() ? expansion : fresh, point, force, kind);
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
