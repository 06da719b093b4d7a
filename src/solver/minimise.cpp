#include <cmath>
#include <limits>
#include <numeric>

#include "model/forms.hpp"
#include "parallel/stop.hpp"
#include "solver/newton.hpp"

namespace pairfuse {
namespace {

/// A decrement this small, over all ranks, is as near as rounding lets a loss come to its infimum.
double settled_decrement(const Communicator& comm, const Model& model) {
  constexpr double kPerWeight = 1e-11;
  constexpr double kPerTrial = 1e-16;
  if (model.is_quadratic()) return 0;
  DataSums sums = model.sums();
  comm.sum_fields(sums);
  return kPerWeight * sums.mean_weight() + kPerTrial * sums.trials;
}

/// In a direction that a unit's rows leave open, only the damping opposes the rounding of its gradient. Steps
/// that chased that would lengthen β, and so its rounding, without end.
double decrement_of_rounding(const Communicator& comm, const Model& model, const Quadratic& quadratic,
                             const Point& at) {
  if (model.is_quadratic()) return 0;
  double squares = 0;  // About Σ β'Hβ.
  for (std::size_t unit = 0; unit < model.units(); ++unit) {
    if (model.is_singular(unit))
      squares += std::abs(dot(quadratic.linear(unit), at.beta[unit], model.shape().p));
  }
  return std::pow(std::numeric_limits<double>::epsilon(), 2) / kDamping * comm.sum(squares);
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
    // A rank may have a part of a group, and so a term of its sum, without any of its nodes.
    if (groups_ != nullptr) std::ranges::fill(sums_.records.values(), 0);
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

/// Adds `factor` · H⁻¹C'Δγ to each row's step. Minus that is the part by which its β follows γ.
void add_following(const Quadratic& quadratic, double factor, Point& step) {
  const std::size_t q = quadratic.shape.q;
  if (q == 0) return;
  with_form(quadratic.shape, [&](auto form) {
    auto force = scratch_row(form.p);
    auto move = scratch_row(form.p);
    for (std::size_t row = 0; row < quadratic.nodes(); ++row) {
      std::ranges::fill(force, 0);
      for (std::size_t j = 0; j < q; ++j)
        add_scaled(force.data(), step.shared[j], quadratic.coupling(row) + j * form.p, form.p);
      form.factor(quadratic.curvature(row), 0);
      form.solve(force.data(), move.data());
      add_scaled(step.beta[row], factor, move.data(), form.p);
    }
  });
}

/// γ takes its whole step, so β must follow it in full, or nearly collinear terms would no longer cancel.
void damp_own_moves(const Quadratic& quadratic, SwingDamper& damper, Point& step) {
  add_following(quadratic, 1, step);
  damper.damp(step, step.beta.rows());
  add_following(quadratic, -1, step);
}

}  // namespace

bool until_settled(const Communicator& comm, const Model& model, const std::function<double()>& take_step,
                   double enough) {
  // Far more than any fit that settles takes.
  constexpr int kMostSteps = 300;
  // A second step on a quadratic takes out what damping and rounding left.
  const int most_steps = !model.is_quadratic()                             ? kMostSteps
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
  // By then, most groups are near their optima.
  constexpr int kStepsTogether = 4;
  // A group on its way to infinity keeps 1/e of its decrement at each step, and Newton's method far less.
  constexpr double kSlowFall = 0.1;
  int count = 0;
  double last = std::numeric_limits<double>::infinity();
  bool has_slow_groups = false;
  const auto take_step = [&] {
    model.expand(at, quadratic);
    if (has_slow_groups) {
      const Point before = at;
      model.expand_again(settle_slow_groups(comm, model, quadratic, groups, at, enough), before, at,
                         quadratic);
    }
    const Quadratic of_groups = groups != nullptr ? quadratic_of_shifts(quadratic, at, *groups) : Quadratic();
    const Quadratic& system = groups != nullptr ? of_groups : quadratic;
    Point step(system.nodes(), model.shape());
    const double decrement = newton_step(comm, system, groups != nullptr ? origin : at, {}, step);
    const double noise = groups != nullptr ? 0 : decrement_of_rounding(comm, model, quadratic, at);
    if (!model.has_dual()) damp_own_moves(system, damper, step);
    move_safely(comm, model, groups, step, at);
    // An estimating equation needs the damper at every step.
    has_slow_groups |= ++count >= kStepsTogether && decrement > kSlowFall * last && !solves_equations(model);
    last = decrement;
    return decrement - noise;
  };
  return until_settled(comm, model, take_step, enough);
}

}  // namespace pairfuse
