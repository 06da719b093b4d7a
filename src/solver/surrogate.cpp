#include "solver/surrogate.hpp"

#include <cmath>

#include "base/vectors.hpp"
#include "model/forms.hpp"
#include "solver/descent.hpp"
#include "solver/far_moves.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

Scales scales_of(const Fusion& fusion, double fixed_step) {
  const Curvature form = fusion.model.shape().curvature;
  // A direction of little curvature may want a tiny κ. But where a regression's loss flattens out, a few
  // units drift on at any κ, and would draw it down until all other duals stand still.
  const bool drifts = form == Curvature::dense && !fusion.model.is_quadratic();
  const double least_kappa = form == Curvature::isotropic ? kLeastIsotropicKappa : drifts ? 0.05 : 1e-6;
  // A flat node that held its neighbours loosely would swing, and a concave penalty's slopes with it.
  const double least_grip = fusion.penalty.type->concave ? 0.1 * fusion.mean_curvature : 0;
  return {.separable = fusion.penalty.type->separable,
          .least_curvature = fusion.least_curvature(),
          .spread = fusion.spread,
          .least_kappa = least_kappa,
          .least_grip = least_grip,
          .fixed_step = fixed_step};
}

}  // namespace

template <class Real>
Surrogate<Real>::Surrogate(const Fusion& fusion, double fixed_step)
    : fusion_(fusion),
      level_(fusion.graph, fusion.model.is_quadratic() ? fusion.expansion : expansion_ = fusion.expansion,
             scales_of(fusion, fixed_step)) {
  // A concave penalty's first slopes need units that lie apart, yet not infinitely.
  const bool concave = fusion.penalty.type->concave;
  Point start = concave ? fusion.shrunken() : fusion.start();
  set_iterate(start);
  if (!fusion.model.is_quadratic()) centre_ = std::move(start);
  if (concave && !fusion.model.is_quadratic()) fusion.model.expand(centre_, expansion_);
  if (!fusion.model.is_quadratic()) tether_flat_nodes();
  level_.set_quadratic();
}

template <class Real>
template <class Other>
Surrogate<Real>::Surrogate(Surrogate<Other>&& other)
    : fusion_(other.fusion_),
      lambda_(other.lambda_),
      centre_(std::move(other.centre_)),
      expansion_(std::move(other.expansion_)),
      level_(fusion_.graph, fusion_.model.is_quadratic() ? fusion_.expansion : expansion_,
             other.level_.scales) {
  std::ranges::copy(other.level_.beta, level_.beta.begin());
  std::ranges::copy(other.level_.dual, level_.dual.begin());
  level_.shared = other.level_.shared;
  level_.set_quadratic();
  reshape();
  shaped_lambda_ = 0;  // There are no steps yet that the next λ could go on with.
}

template <class Real>
Point Surrogate<Real>::iterate() const {
  Point point(fusion_.graph.padded_nodes(), fusion_.model.shape());
  std::ranges::copy(level_.beta, point.beta[0]);
  point.shared = level_.shared;
  return point;
}

template <class Real>
void Surrogate<Real>::set_iterate(const Point& point) {
  copy_row(level_.beta.data(), point.beta[0], fusion_.graph.owned() * level_.stride);
  level_.shared = point.shared;
}

template <class Real>
void Surrogate<Real>::expand_at_centre() {
  fusion_.model.expand(centre_, expansion_);
  tether_flat_nodes();
  level_.set_quadratic();
  // A node far out on the wrong side of its rows has a slope but no curvature. Steps scaled by that would
  // throw it across the data, so the scale is raised to what keeps its move this short.
  constexpr double kFurthestMove = 10;
  with_form(expansion_.shape, [&](const auto& form) {
    auto gradient = scratch_row(form.p);
    for (std::size_t node = 0; node < expansion_.nodes(); ++node) {
      node_gradient(form, expansion_, node, centre_.beta[node], centre_.shared, gradient.data());
      const double least = trust_shift(gradient.data(), form.p, kFurthestMove * fusion_.spread);
      level_.curvature[node] = std::max(level_.curvature[node], static_cast<Real>(least));
    }
  });
}

template <class Real>
void Surrogate<Real>::tether_flat_nodes() {
  constexpr double kFlat = 1e-8;
  constexpr double kTether = 1e-6;
  if (expansion_.shape.curvature != Curvature::dense) return;
  const std::size_t p = expansion_.shape.p;
  const double tether = kTether * fusion_.mean_curvature;
  const DenseForm form(p);
  const auto is_flat = [&](const double* curvature) {
    return form.mean(curvature) <= kFlat * fusion_.mean_curvature;
  };
  for (std::size_t node = 0; node < expansion_.nodes(); ++node) {
    double* curvature = expansion_.curvature(node);
    // A convex penalty may yet pull a node back across the flat, unless its whole component is out there.
    const bool is_free = fusion_.penalty.type->concave || is_flat(fusion_.expansion.curvature(node));
    if (!is_free || !is_flat(curvature)) continue;
    for (std::size_t k = 0; k < p; ++k) curvature[k * p + k] += tether;
    add_scaled(expansion_.linear(node), tether, centre_.beta[node], p);
  }
}

template <class Real>
void Surrogate<Real>::set_capacities() {
  // A smaller capacity would underflow when squared. The certificate still counts such an edge.
  const double least = 100 * std::sqrt(std::numeric_limits<Real>::min());
  const auto set = [&](std::size_t edge, double capacity) {
    if (capacity < least && level_.capacity[edge] > 0)
      std::fill_n(&level_.dual[edge * level_.stride], level_.stride, 0);
    level_.capacity[edge] = static_cast<Real>(capacity < least ? 0 : std::min(capacity, 1 / least));
  };
  const std::size_t edges = fusion_.graph.edges();
  const double* weights = fusion_.weights.data();
  if (fusion_.penalty.type->concave) {
    level_.find_jumps();
    for (std::size_t edge = 0; edge < edges; ++edge)
      set(edge, fusion_.penalty.slope(level_.step[edge], lambda_ * weights[edge]));
  } else {
    for (std::size_t edge = 0; edge < edges; ++edge) set(edge, lambda_ * weights[edge]);
  }
}

template <class Real>
void Surrogate<Real>::reshape() {
  set_capacities();
  level_.set_base_steps();
  shaped_lambda_ = lambda_;
}

template <class Real>
void Surrogate<Real>::grow_duals(double ratio) {
  // Duals at their bounds will grow as λ does, and those deep inside clusters hardly at all.
  const auto growth = static_cast<Real>(ratio - 1);
  with_stride(level_.stride, [&](auto stride) {
    for (std::size_t edge = 0; edge < fusion_.graph.edges(); ++edge) {
      Real* dual = &level_.dual[edge * stride];
      Real squares = 0;
      for (std::size_t k = 0; k < stride; ++k) squares += dual[k] * dual[k];
      const Real bound = level_.capacity[edge] * level_.capacity[edge];
      const Real load = squares < bound ? squares / bound : 1;
      for (std::size_t k = 0; k < stride; ++k) dual[k] *= 1 + growth * load;
    }
  });
}

template <class Real>
bool Surrogate<Real>::set_lambda(double lambda) {
  if (!fusion_.penalty.type->concave && lambda < 1.1 * lambda_ && lambda < 2 * shaped_lambda_) {
    lambda_ = lambda;
    set_capacities();
    return true;
  }
  const Model& model = fusion_.model;
  if (fusion_.penalty.type->concave && !model.is_quadratic() && lambda_ > 0) {
    // Units that ran off at the last λ come back within reach of the others, or they could never fuse again.
    centre_ = iterate();
    const Point& finite = fusion_.shrunken();
    for (std::size_t node = 0; node < model.units(); ++node) {
      if (model.is_unbounded(node, centre_.beta[node], centre_.shared.data()))
        copy_row(centre_.beta[node], finite.beta[node], level_.stride);
    }
    set_iterate(centre_);
    expand_at_centre();
  }
  if (lambda_ > 0) grow_duals(std::min(lambda / lambda_, 4.0));
  lambda_ = lambda;
  reshape();
  return false;
}

template <class Real>
bool Surrogate<Real>::move_centre(double gap) {
  const Model& model = fusion_.model;
  Point step = iterate();
  add_scaled(step.beta[0], -1, centre_.beta[0], model.units() * level_.stride);
  add_scaled(step.shared.data(), -1, centre_.shared.data(), step.shared.size());
  // The expansion's gradient is off by about h ‖step‖² / 2; that of an estimating equation by more.
  const double shared_squares = dot(step.shared.data(), step.shared.data(), step.shared.size());
  double error = 0;
  for (std::size_t node = 0; node < model.units(); ++node) {
    const double squares = dot(step.beta[node], step.beta[node], model.shape().p) + shared_squares;
    error += level_.curvature[node] * squares * (model.has_dual() ? squares : squares + 1);
  }
  if (!(fusion_.comm().sum(error) > gap / 3)) return false;

  if (!model.has_dual()) damper_.damp(step, model.units());
  const double reach = fusion_.comm().max(move_safely(fusion_.comm(), model, nullptr, step, centre_));
  // Beyond a concave penalty's reach, a unit that hurried on would be lost to its cluster. Tiny gains are had
  // only on the way to infinity, which the iterate need not follow.
  if (model.has_dual() && !fusion_.penalty.type->concave)
    search_far_moves(model, level_, step, centre_, 1e-6 * fusion_.least_scale);
  // What is still far beyond where the expansion holds has gone astray, and is called back.
  constexpr double kAstray = 20;
  if (reach > kAstray) set_iterate(centre_);
  expand_at_centre();
  return true;
}

template <class Real>
void Surrogate<Real>::follow(double gap) {
  const bool has_moved = !fusion_.model.is_quadratic() && move_centre(gap);
  if (has_moved || fusion_.penalty.type->concave) reshape();
}

template <class Real>
void Surrogate<Real>::settle_free_parts() {
  if (!fusion_.penalty.type->concave || fusion_.model.is_quadratic()) return;
  const Partition parts =
      components(fusion_.graph, [&](std::size_t edge) { return level_.capacity[edge] > 0; });
  move_centre(0);
  minimise(fusion_.comm(), fusion_.model, &parts, centre_);
  set_iterate(centre_);
  expand_at_centre();
  reshape();
}

template <class Real>
void Surrogate<Real>::transfer(StateArchive& archive, double lambda) {
  archive.nodes("beta", level_.beta.data());
  archive.numbers("shared", level_.shared);
  archive.edges("dual", level_.dual.data());
  if (!fusion_.model.is_quadratic()) {
    archive.nodes("centre", centre_.beta[0]);
    archive.numbers("shared centre", centre_.shared);
  }
  if (!archive.is_loading()) return;
  if (!fusion_.model.is_quadratic()) expand_at_centre();
  lambda_ = lambda;
  reshape();
}

template class Surrogate<float>;
template class Surrogate<double>;
template Surrogate<double>::Surrogate(Surrogate<float>&&);
template Surrogate<float>::Surrogate(Surrogate<double>&&);

}  // namespace pairfuse
