#include "solver/newton.hpp"

#include <cmath>
#include <utility>

#include "model/forms.hpp"
#include "model/regression.hpp"

namespace pairfuse {
namespace {

/// Finishes a step whose β part holds −H⁻¹(residual): solves for γ and lets each β follow it.
/// `system` is this rank's Schur complement with its right side below, and `follow` is H⁻¹C' per node.
double step_shared(const Communicator& comm, const Shape& shape, std::vector<double>& system,
                   const Matrix& follow, Point& step) {
  const std::size_t q = shape.q;
  comm.sum(system);
  const double* right = system.data() + q * q;
  invert(system.data(), q, 0, system.data());
  multiply(system.data(), q, q, right, step.shared.data());
  for (std::size_t node = 0; node < follow.rows(); ++node) {
    for (std::size_t j = 0; j < q; ++j)
      add_scaled(step.beta[node], -step.shared[j], follow[node] + j * shape.p, shape.p);
  }
  return dot(right, step.shared.data(), q);
}

}  // namespace

bool solves_equations(const Model& model) {
  return model.regression() != nullptr && !model.regression()->correlation().is_identity();
}

std::vector<double> shared_gradient(const Quadratic& quadratic, const Point& at) {
  const auto [p, q, form] = quadratic.shape;
  std::vector<double> gradient(q);
  if (q == 0) return gradient;
  multiply(quadratic.shared_curvature.data(), q, q, at.shared.data(), gradient.data());
  add_scaled(gradient.data(), -1, quadratic.shared_linear.data(), q);
  for (std::size_t node = 0; node < quadratic.nodes(); ++node) {
    for (std::size_t j = 0; j < q; ++j)
      gradient[j] += dot(quadratic.coupling(node) + j * p, at.beta[node], p);
  }
  return gradient;
}

std::vector<double> schur_complement(const Communicator& comm, const Quadratic& quadratic) {
  std::vector<double> schur = quadratic.shared_curvature;
  std::vector<double> follow(quadratic.shape.q * quadratic.shape.p);
  with_form(quadratic.shape, [&](auto form) {
    for (std::size_t node = 0; node < quadratic.nodes(); ++node) {
      form.factor(quadratic.curvature(node), 0);
      eliminate_node(form, quadratic, node, follow.data(), schur.data());
    }
  });
  comm.sum(schur);
  return schur;
}

Quadratic pooled_quadratic(const Communicator& comm, const Quadratic& quadratic) {
  Quadratic pooled(1, quadratic.shape);
  for (std::size_t node = 0; node < quadratic.nodes(); ++node)
    add_scaled(pooled.records[0], 1, quadratic.records[node], pooled.records.columns());
  comm.sum(pooled.records.values());
  comm.sum(pooled.shared_linear = quadratic.shared_linear);
  comm.sum(pooled.shared_curvature = quadratic.shared_curvature);
  return pooled;
}

double newton_step(const Communicator& comm, const Quadratic& quadratic, const Point& at,
                   const Shifts& shifts, Point& step) {
  const std::size_t q = quadratic.shape.q;
  std::vector<double> system = quadratic.shared_curvature;
  for (std::size_t j = 0; j < q; ++j) system[j * q + j] *= 1 + shifts.shared_share;
  for (const double slope : shared_gradient(quadratic, at)) system.push_back(-slope);
  Matrix follow(quadratic.nodes(), q * quadratic.shape.p);

  double decrement = 0;
  with_form(quadratic.shape, [&](auto form) {
    const auto p = form.p;
    auto downhill = scratch_row(p);
    double sum = 0;
    for (std::size_t node = 0; node < quadratic.nodes(); ++node) {
      double* move = step.beta[node];
      node_gradient(form, quadratic, node, at.beta[node], at.shared, downhill.data());
      for (std::size_t k = 0; k < p; ++k) downhill[k] = -(downhill[k] + move[k]);
      form.factor(quadratic.curvature(node), shifts.per_node.empty() ? 0 : shifts.per_node[node]);
      form.solve(downhill.data(), move);
      sum += dot(downhill.data(), move, p);
      if (q == 0) continue;
      eliminate_node(form, quadratic, node, follow[node], system.data());
      for (std::size_t j = 0; j < q; ++j) system[q * q + j] -= dot(quadratic.coupling(node) + j * p, move, p);
    }
    decrement = sum;
  });
  decrement = comm.sum(decrement);
  return q == 0 ? decrement : decrement + step_shared(comm, quadratic.shape, system, follow, step);
}

double move_safely(const Communicator& comm, const Model& model, const Partition* together, const Point& step,
                   Point& at) {
  const auto part_of = [&](std::size_t node) { return together != nullptr ? together->part_of[node] : node; };
  std::vector<double> reach(together != nullptr ? together->parts : model.units());
  double longest = 0;
  for (std::size_t node = 0; node < model.units() && !model.is_quadratic(); ++node) {
    const std::size_t part = part_of(node);
    reach[part] = std::max(
        reach[part], model.reach(node, at.beta[node], at.shared.data(), step.beta[part], step.shared.data()));
    longest = std::max(longest, reach[part]);
  }
  if (model.shape().q > 0) {
    // No part moves further than γ does. Among many units one is always wild, and it must not hold γ back.
    double of_shared = comm.max(longest);
    if (safe_share(of_shared) < 1) {
      const std::vector<double> still(model.shape().p);
      // A long move of γ may only offset those of β, and is then as wild downhill as it would be uphill.
      std::vector<double> back(model.shape().q);
      add_scaled(back.data(), -1, step.shared.data(), back.size());
      double alone = 0;
      for (std::size_t node = 0; node < model.units(); ++node) {
        for (const double* move : {step.shared.data(), std::as_const(back).data()})
          alone = std::max(alone, model.reach(node, at.beta[node], at.shared.data(), still.data(), move));
      }
      of_shared = std::min(of_shared, comm.max(alone));
    }
    for (double& value : reach) value = std::max(value, of_shared);
    add_scaled(at.shared.data(), safe_share(of_shared), step.shared.data(), model.shape().q);
  }
  if (together != nullptr && !model.is_quadratic())
    together->groups.combine(reach, 1, [](double a, double b) { return std::max(a, b); });
  for (std::size_t node = 0; node < model.units(); ++node) {
    add_scaled(at.beta[node], safe_share(reach[part_of(node)]), step.beta[part_of(node)], model.shape().p);
  }
  return longest;
}

void SwingDamper::damp(Point& step, std::size_t rows) {
  // A row swings if its step undoes more than half of the last. Its share is then halved, and otherwise
  // regained slowly.
  constexpr double kSwing = 0.5;
  constexpr double kRecovery = 1.1;
  constexpr double kLeastShare = 0.02;
  const std::size_t stride = step.beta.columns();
  shares_.resize(rows, 1);
  for (std::size_t row = 0; last_.beta.rows() > 0 && row < rows; ++row) {
    const double* now = step.beta[row];
    const bool swings =
        dot(now, last_.beta[row], stride) < -kSwing * dot(last_.beta[row], last_.beta[row], stride);
    shares_[row] = std::clamp(swings ? shares_[row] / 2 : shares_[row] * kRecovery, kLeastShare, 1.0);
  }
  last_ = step;
  for (std::size_t k = 0; k < rows * stride; ++k) step.beta[0][k] *= shares_[k / stride];
}

Quadratic quadratic_of_shifts(const Quadratic& quadratic, const Point& at, const Partition& groups) {
  Quadratic shifts(groups.parts, quadratic.shape);
  const std::size_t width = shifts.records.columns();
  with_form(quadratic.shape, [&](const auto& form) {
    auto gradient = scratch_row(form.p);
    for (std::size_t node = 0; node < quadratic.nodes(); ++node) {
      const Local part = groups.part_of[node];
      node_gradient(form, quadratic, node, at.beta[node], at.shared, gradient.data());
      add_scaled(shifts.linear(part), -1, gradient.data(), form.p);
      add_scaled(shifts.curvature(part), 1, quadratic.curvature(node), width - form.p);
    }
  });
  groups.groups.sum(shifts.records.values(), width);
  std::vector<double> copies(groups.parts, 1);
  groups.groups.sum(copies);
  for (std::size_t part = 0; part < groups.parts; ++part) {
    for (std::size_t k = 0; copies[part] > 1 && k < width; ++k) shifts.records[part][k] /= copies[part];
  }
  add_scaled(shifts.shared_linear.data(), -1, shared_gradient(quadratic, at).data(), quadratic.shape.q);
  shifts.shared_curvature = quadratic.shared_curvature;
  return shifts;
}

}  // namespace pairfuse
