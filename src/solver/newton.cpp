#include "solver/newton.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "model/forms.hpp"
#include "model/regression.hpp"
#include "parallel/stop.hpp"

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

/// A decrement this small, over all ranks, is as near as rounding lets a loss come to its infimum.
double settled_decrement(const Communicator& comm, const Model& model) {
  if (model.is_quadratic()) return 0;
  DataSums sums = model.sums();
  comm.sum_fields(sums);
  return 1e-11 * sums.mean_weight() + 1e-16 * sums.trials;
}

/// Newton steps, with γ held, for a shift of each group that is still moving.
class GroupShifts {
 public:
  GroupShifts(const Model& model, const Partition* groups, Point& at)
      : model_(model),
        groups_(groups),
        at_(at),
        sums_(groups != nullptr ? groups->parts : model.units(),
              {model.shape().p, 0, model.shape().curvature}),
        steps_(sums_.nodes(), model.shape()),
        decrements_(sums_.nodes()),
        nodes_(model.units()) {
    std::iota(nodes_.begin(), nodes_.end(), 0);
  }

  [[nodiscard]] const std::vector<Local>& nodes() const { return nodes_; }

  /// Collective. Finds the steps, from this expansion or else from the rows. Returns the sum of the parts'
  /// decrements on this rank.
  double find_steps(const Quadratic* expansion) {
    Quadratic own(1, model_.shape());
    for (const Local node : nodes_) std::fill_n(sums_.records[part_of(node)], sums_.records.columns(), 0);
    with_form(model_.shape(), [&](auto form) {
      auto gradient = scratch_row(form.p);
      for (const Local node : nodes_) {
        if (expansion == nullptr) {
          std::ranges::fill(own.records.values(), 0);
          model_.add_unit(node, at_.beta[node], at_.shared.data(), 0, own);
          add_to_diagonal(own.shape, own.curvature(0), model_.ridge().weight, model_.ridge().first);
        }
        const Quadratic& source = expansion != nullptr ? *expansion : own;
        const std::size_t row = expansion != nullptr ? node : 0;
        node_gradient(form, source, row, at_.beta[node], at_.shared, gradient.data());
        add_scaled(sums_.linear(part_of(node)), -1, gradient.data(), form.p);
        add_scaled(sums_.curvature(part_of(node)), 1, source.curvature(row), own.shape.curvature_size());
      }
      if (groups_ != nullptr) groups_->groups.sum(sums_.records.values(), sums_.records.columns());
      std::ranges::fill(decrements_, -1);
      for (const Local node : nodes_) {
        const Local part = part_of(node);
        if (decrements_[part] >= 0) continue;
        form.factor(sums_.curvature(part), 0);
        form.solve(sums_.linear(part), steps_.beta[part]);
        decrements_[part] = std::abs(dot(sums_.linear(part), steps_.beta[part], form.p));
      }
    });
    return std::reduce(decrements_.begin(), decrements_.end());
  }

  void keep_above(double decrement) {
    std::erase_if(nodes_, [&](Local node) { return !(decrements_[part_of(node)] > decrement); });
  }

  /// Collective.
  void move() {
    std::vector<double> shares(sums_.nodes(), 1);
    for (const Local node : nodes_) {
      const Local part = part_of(node);
      const double reach =
          model_.reach(node, at_.beta[node], at_.shared.data(), steps_.beta[part], steps_.shared.data());
      shares[part] = std::min(shares[part], safe_share(reach));
    }
    if (groups_ != nullptr) groups_->groups.min(shares);
    for (const Local node : nodes_)
      add_scaled(at_.beta[node], shares[part_of(node)], steps_.beta[part_of(node)], model_.shape().p);
  }

 private:
  [[nodiscard]] Local part_of(Local node) const { return groups_ != nullptr ? groups_->part_of[node] : node; }

  const Model& model_;
  const Partition* groups_;
  Point& at_;
  Quadratic sums_;
  Point steps_;
  std::vector<double> decrements_;
  std::vector<Local> nodes_;  // Of the groups that are still moving.
};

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
      eliminate_node(form, quadratic, node, follow[node], system.data());
      for (std::size_t j = 0; j < q; ++j) system[q * q + j] -= dot(quadratic.coupling(node) + j * p, move, p);
    }
    decrement = sum;
  });
  decrement = comm.sum(decrement);
  return q == 0 ? decrement : decrement + step_shared(comm, quadratic.shape, system, follow, step);
}

double safe_share(double reach) {
  // The losses are generalised self-concordant, for which this length always gives descent.
  constexpr double kFullStep = 1.25;
  return reach <= kFullStep ? 1 : std::log1p(2 * reach) / reach;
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
  const std::size_t stride = step.beta.columns();
  shares_.resize(rows, 1);
  for (std::size_t row = 0; last_.beta.rows() > 0 && row < rows; ++row) {
    const double* now = step.beta[row];
    const bool swings =
        dot(now, last_.beta[row], stride) < -0.5 * dot(last_.beta[row], last_.beta[row], stride);
    shares_[row] = std::clamp(shares_[row] * (swings ? 0.5 : 1.1), 0.02, 1.0);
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

bool until_settled(const Communicator& comm, const Model& model, const std::function<double()>& take_step,
                   double enough) {
  // A second step on a quadratic takes out what damping and rounding left.
  const int most_steps = !model.is_quadratic()                             ? 300
                         : model.shape().curvature == Curvature::isotropic ? 1
                                                                           : 2;
  const double settled = settled_decrement(comm, model);
  for (int count = 0; count < most_steps; ++count) {
    heed_stop(comm);
    if (const double decrement = take_step(); !(decrement > std::max(settled, enough)))
      return !std::isnan(decrement);
  }
  return model.is_quadratic();
}

void minimise_proximal(const Communicator& comm, const Model& model, std::span<const double> stiffness,
                       const Matrix& pull, Quadratic& expansion, Point& at) {
  Point step(model.units(), model.shape());
  until_settled(comm, model, [&] {
    if (!model.is_quadratic()) model.expand(at, expansion);
    for (std::size_t node = 0; node < model.units(); ++node) {
      for (std::size_t k = 0; k < model.shape().p; ++k)
        step.beta[node][k] = stiffness[node] * at.beta[node][k] - pull[node][k];
    }
    const double decrement = newton_step(comm, expansion, at, {stiffness}, step);
    move_safely(comm, model, nullptr, step, at);
    return decrement;
  });
}

std::vector<Local> settle_slow_groups(const Communicator& comm, const Model& model,
                                      const Quadratic& expansion, const Partition* groups, Point& at,
                                      double negligible) {
  constexpr int kMostSteps = 50;
  const auto parts = static_cast<double>(comm.count(groups != nullptr ? groups->parts : model.units()));
  const double settled = settled_decrement(comm, model) / parts;
  GroupShifts shifts(model, groups, at);
  shifts.keep_above(
      std::max(comm.sum(shifts.find_steps(&expansion)) / (2 * parts), std::max(settled, negligible / parts)));
  std::vector<Local> moved = shifts.nodes();
  for (int count = 0; count < kMostSteps && comm.any(!shifts.nodes().empty()); ++count) {
    shifts.find_steps(nullptr);
    shifts.keep_above(settled);
    shifts.move();
  }
  return moved;
}

bool minimise(const Communicator& comm, const Model& model, const Partition* groups, Point& at,
              double enough) {
  const Point origin(groups != nullptr ? groups->parts : 0, model.shape());
  Quadratic quadratic;
  SwingDamper damper;
  // By then, most groups are near their optima. An estimating equation needs the damper at every step.
  constexpr int kStepsTogether = 4;
  int count = 0;
  const auto take_step = [&] {
    model.expand(at, quadratic);
    if (++count > kStepsTogether && model.has_dual()) {
      const Point last = at;
      model.expand_again(settle_slow_groups(comm, model, quadratic, groups, at), last, at, quadratic);
    }
    Point step(groups != nullptr ? groups->parts : model.units(), model.shape());
    const double decrement =
        groups != nullptr ? newton_step(comm, quadratic_of_shifts(quadratic, at, *groups), origin, {}, step)
                          : newton_step(comm, quadratic, at, {}, step);
    if (!model.has_dual()) damper.damp(step, step.beta.rows());
    move_safely(comm, model, groups, step, at);
    return decrement;
  };
  return until_settled(comm, model, take_step, enough);
}

}  // namespace pairfuse
