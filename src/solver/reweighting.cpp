#include "solver/reweighting.hpp"

#include "base/vectors.hpp"

namespace pairfuse {

bool Reweighting::recall_unbounded(Point& point) const {
  // γ may have moved so far since then that a finite estimate no longer fits its unit's rows.
  constexpr double kMostWorsening = 10;
  const Model& model = fusion_.model;
  const Point& finite = fusion_.shrunken();
  bool any = false;
  for (std::size_t node = 0; node < model.units(); ++node) {
    if (!fusion_.runs_off[node] || !model.is_unbounded(node, point.beta[node], point.shared.data())) continue;
    const auto loss_with = [&](const Point& source) {
      return model.unit_loss(node, finite.beta[node], source.shared.data());
    };
    if (!(loss_with(point) <= kMostWorsening * loss_with(finite))) continue;
    copy_row(point.beta[node], finite.beta[node], model.shape().p);
    any = true;
  }
  return fusion_.comm().any(any);
}

void Reweighting::to_slopes(double lambda, std::span<double> lengths) const {
  fusion_.penalty.type->slopes(lengths, fusion_.weights.data(), lambda, fusion_.penalty.concavity);
}

}  // namespace pairfuse
