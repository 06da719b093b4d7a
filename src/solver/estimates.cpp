#include "solver/estimates.hpp"

#include "model/forms.hpp"
#include "solver/newton.hpp"

namespace pairfuse {

Point pooled_fit(const Communicator& comm, const Ownership& nodes, const Model& model) {
  const Partition all = single_group(comm, nodes);
  Point point(model.units(), model.shape());
  minimise(comm, model, &all, point);
  return point;
}

Point own_fits(const Communicator& comm, const Ownership& nodes, const Model& model, const FirstFits* known) {
  std::optional<Point> point = model.has_ridge() ? std::nullopt : model.closed_form();
  if (point) return std::move(*point);
  Point fits = known != nullptr ? known->pooled : pooled_fit(comm, nodes, model);
  for (std::size_t unit = 0; known != nullptr && unit < model.units(); ++unit) {
    if (!model.is_singular(unit)) copy_row(fits.beta[unit], known->shrunken.beta[unit], model.shape().p);
  }
  // Each unit that runs off to infinity leaves some rounding in the decrement.
  constexpr double kRoundingPerUnit = 1e-13;
  DataSums sums = model.sums();
  comm.sum_fields(sums);
  const double rounding = kRoundingPerUnit * sums.mean_weight() * static_cast<double>(nodes.total());
  minimise(comm, model, nullptr, fits, model.is_quadratic() ? 0 : rounding);
  return fits;
}

Point shrunken_fits(const Communicator& comm, const Model& model, const Point& pooled) {
  const Shape& shape = model.shape();
  Quadratic quadratic;
  model.expand(pooled, quadratic);
  // The prior's curvature is the pooled curvature per observation. Where that is a row of many trials, it is
  // held to this share of a unit's.
  constexpr double kGreatestUnitShare = 0.2;
  DataSums sums = model.sums();
  comm.sum_fields(sums);
  const double share = std::min(
      1 / sums.observations, std::max(sums.mean_weight() / sums.trials,
                                      kGreatestUnitShare / static_cast<double>(comm.count(model.units()))));
  std::vector<double> prior(shape.curvature_size());
  for (std::size_t unit = 0; unit < model.units(); ++unit)
    add_scaled(prior.data(), share, quadratic.curvature(unit), prior.size());
  comm.sum(prior);

  constexpr int kMostSteps = 50;
  // Of the Newton decrement, which the step that is still taken squares.
  constexpr double kSettledPerUnit = 1e-10;
  const double settled =
      kSettledPerUnit * sums.mean_weight() * static_cast<double>(comm.count(model.units()));
  Point fits = pooled;
  for (int count = 0; count < kMostSteps; ++count) {
    // γ keeps its pooled value, and the prior's slope enters as a force.
    Point step(model.units(), shape);
    double decrement = 0;
    with_form(shape, [&](auto form) {
      auto away = scratch_row(form.p);
      auto slope = scratch_row(form.p);
      auto pull = scratch_row(form.p);
      for (std::size_t unit = 0; unit < model.units(); ++unit) {
        node_gradient(form, quadratic, unit, fits.beta[unit], fits.shared, slope.data());
        for (std::size_t k = 0; k < form.p; ++k) away[k] = fits.beta[unit][k] - pooled.beta[unit][k];
        form.multiply(prior.data(), away.data(), pull.data());
        for (std::size_t k = 0; k < form.p; ++k) slope[k] = -(slope[k] + pull[k]);
        add_scaled(quadratic.curvature(unit), 1, prior.data(), prior.size());
        form.factor(quadratic.curvature(unit), 0);
        form.solve(slope.data(), step.beta[unit]);
        decrement += dot(slope.data(), step.beta[unit], form.p);
        const double reach =
            model.reach(unit, fits.beta[unit], fits.shared.data(), step.beta[unit], step.shared.data());
        add_scaled(fits.beta[unit], safe_share(reach), step.beta[unit], form.p);
      }
    });
    if (model.is_quadratic() || !(comm.sum(decrement) > settled)) break;
    model.expand(fits, quadratic);
  }
  return fits;
}

bool are_own_fits_finite(const Model& model) { return model.is_quadratic() && model.regression() == nullptr; }

}  // namespace pairfuse
