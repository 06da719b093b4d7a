#include "solver/expansion.hpp"

#include "model/forms.hpp"

namespace pairfuse {

Expansion::Expansion(const Fusion& fusion) : fusion_(fusion) {
  if (fusion.model.is_quadratic()) return;
  centre_ = fusion.start();
  quadratic_ = fusion.expansion;
  tether_flat_nodes();
}

void Expansion::move_to(Point centre) {
  centre_ = std::move(centre);
  fusion_.model.expand(centre_, quadratic_);
  tether_flat_nodes();
}

void Expansion::move_to(const Point& centre, std::span<const Local> nodes) {
  const Point last = centre_;
  for (const Local node : nodes) copy_row(centre_.beta[node], centre.beta[node], centre.beta.columns());
  fusion_.model.expand_again(nodes, last, centre_, quadratic_);
  tether_flat_nodes();
}

void Expansion::tether_flat_nodes() {
  // A node that has its spring already is no longer flat.
  constexpr double kFlat = 1e-8;
  if (quadratic_.shape.curvature != Curvature::dense) return;
  const std::size_t p = quadratic_.shape.p;
  // A stiff spring slows a node's way to its optimum, but keeps a cluster within a concave penalty's reach.
  const double tether = (fusion_.penalty.type->concave ? 1e-2 : 1e-6) * fusion_.mean_curvature;
  const DenseForm form(p);
  const auto is_flat = [&](const double* curvature) {
    return form.mean(curvature) <= kFlat * fusion_.mean_curvature;
  };
  for (std::size_t node = 0; node < quadratic_.nodes(); ++node) {
    double* curvature = quadratic_.curvature(node);
    // A convex penalty may yet pull a node back across the flat, unless its whole component is out there.
    const bool is_free = fusion_.penalty.type->concave || is_flat(fusion_.expansion.curvature(node));
    if (!is_free || !is_flat(curvature)) continue;
    add_to_diagonal(quadratic_.shape, curvature, tether);
    add_scaled(quadratic_.linear(node), tether, centre_.beta[node], p);
  }
}

}  // namespace pairfuse
