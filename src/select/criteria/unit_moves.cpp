#include "select/criteria/unit_moves.hpp"

#include <algorithm>

#include "base/numbering.hpp"
#include "model/forms.hpp"

namespace pairfuse {
namespace {

/// A round moves at most this share of a cluster's units in or out, so that the gains nearly add up.
constexpr double kMovedShare = 1.0 / 16;
/// A rest that lacks a direction has a gradient of rounding there, which this share of the whole outweighs.
constexpr double kLeastRestShare = 1e-8;

/// Second-order estimates of what the refit of a cluster saves when a unit leaves or joins it.
template <class Form>
class Refits {
 public:
  Refits(Reassigner& fitter, const Labelling& state, const Form& form)
      : fitter_(fitter),
        model_(fitter.model()),
        state_(state),
        units_(fitter.expand_units(state)),
        clusters_(fitter.sum_units(units_, state.labels, state.count())),
        form_(form),
        factored_(state.count(), form),
        changed_(1, units_.shape),
        gradient_(form.p),
        move_(form.p),
        still_(units_.shape.q) {
    for (Local cluster = 0; cluster < state.count(); ++cluster)
      factored_[cluster].factor(clusters_.curvature(cluster), fitter.least_curvature());
  }

  double on_leaving(Local unit) {
    const Local cluster = state_.labels[unit];
    copy_row(changed_.records[0], clusters_.records[cluster], width());
    add_scaled(changed_.records[0], -1, units_.records[unit], width());
    return saving(unit, cluster, kLeastRestShare * form_.mean(clusters_.curvature(cluster)));
  }

  /// 0 if it cannot be as much as `needed`.
  double on_joining(Local unit, Local cluster, double needed) {
    const double* centre = state_.centres[cluster];
    if (model_.is_quadratic()) {
      copy_row(changed_.records[0], units_.records[unit], width());
    } else {
      std::fill_n(changed_.records[0], width(), 0);
      model_.add_unit(unit, centre, state_.shared.data(), 0, changed_);
    }
    // Without the unit's own curvature the step is longer, which gives a bound at no factorisation.
    node_gradient(form_, changed_, 0, centre, state_.shared, gradient_.data());
    factored_[cluster].solve(gradient_.data(), move_.data());
    if (dot(gradient_.data(), move_.data(), form_.p) / 2 < needed) return 0;
    add_scaled(changed_.records[0], 1, clusters_.records[cluster], width());
    return saving(unit, cluster, 0);
  }

 private:
  [[nodiscard]] std::size_t width() const { return changed_.records.columns(); }

  /// By a Newton step on `changed_`. Beyond a reach of 1, a loss falls no faster than along a line.
  double saving(Local unit, Local cluster, double shift) {
    const double* centre = state_.centres[cluster];
    node_gradient(form_, changed_, 0, centre, state_.shared, gradient_.data());
    for (double& slope : gradient_) slope = -slope;
    form_.factor(changed_.curvature(0), fitter_.least_curvature() + shift);
    form_.solve(gradient_.data(), move_.data());
    const double reach = model_.reach(unit, centre, state_.shared.data(), move_.data(), still_.data());
    return dot(gradient_.data(), move_.data(), form_.p) / 2 / std::max(reach, 1.0);
  }

  const Reassigner& fitter_;
  const Model& model_;
  const Labelling& state_;
  const Quadratic& units_;
  Quadratic clusters_;
  Form form_;
  std::vector<Form> factored_;
  Quadratic changed_;
  std::vector<double> gradient_, move_, still_;
};

/// Sets `listed` to the rise in a unit's cost in each of its `most` cheapest other clusters, in rising order.
void list_cheapest(const Reassigner::Costs& costs, std::size_t most,
                   std::vector<std::pair<double, Local>>& listed) {
  listed.clear();
  double ceiling = std::numeric_limits<double>::infinity();
  for (std::size_t k = 0; k < costs.clusters.size(); ++k) {
    const double rise = costs.values[k] - costs.values[costs.own];
    if (rise > ceiling || k == costs.own) continue;
    const std::pair other(rise, costs.clusters[k]);
    listed.insert(std::ranges::upper_bound(listed, other), other);
    if (listed.size() > most) listed.pop_back();
    if (listed.size() == most) ceiling = listed.back().first;
  }
}

/// This rank's moves whose estimated cost is below `ceiling`, to each unit's `choices` cheapest clusters.
std::vector<Relocation> propose(Reassigner& fitter, const Labelling& state, const std::vector<double>& sizes,
                                double ceiling, std::size_t choices) {
  std::vector<Relocation> moves;
  std::vector<std::pair<double, Local>> others;
  with_form(fitter.model().shape(), [&](const auto& form) {
    Refits refits(fitter, state, form);
    fitter.for_costs(state, [&](const Reassigner::Costs& costs) {
      if (sizes[state.labels[costs.unit]] <= fitter.problem().least_size()) return;
      list_cheapest(costs, choices, others);
      const double saved = refits.on_leaving(costs.unit);
      for (const auto& [rise, cluster] : others) {
        const double cost = rise - saved - refits.on_joining(costs.unit, cluster, rise - saved - ceiling);
        if (cost < ceiling) moves.push_back(fitter.relocation(state, costs.unit, cluster, cost));
      }
    });
  });
  return moves;
}

/// The first of these moves, and those after it that disturb its estimate little.
std::vector<Relocation> compatible(const std::vector<Relocation>& moves, std::vector<double> sizes,
                                   double least_size) {
  std::vector<double> room(sizes.size());
  std::ranges::transform(sizes, room.begin(), [](double size) { return kMovedShare * size; });
  std::vector<Relocation> batch;
  Numbering moved;
  for (const Relocation& move : moves) {
    if (room[move.from] <= 0 || room[move.to] <= 0 || sizes[move.from] <= least_size) continue;
    if (moved(move.node) < batch.size()) continue;
    batch.push_back(move);
    --room[move.from], --room[move.to], --sizes[move.from];
  }
  return batch;
}

/// Keeps these moves if the refit gains more than the tolerance.
bool try_moves(Reassigner& fitter, Labelling& state, std::span<const Relocation> moves, double share) {
  if (moves.empty()) return false;
  Labelling trial = state;
  for (const Relocation& move : moves) fitter.apply(move, trial);
  fitter.fit(trial, share);
  if (!(trial.objective < state.objective - fitter.tolerance(state.objective, share))) return false;
  state = std::move(trial);
  return true;
}

}  // namespace

void move_single_units(Reassigner& fitter, Labelling& state, double share, std::size_t tries) {
  // Rounds look at each unit's next two clusters. The estimates leave out γ and the third derivatives, so the
  // last tries take in all near clusters, and moves that seem to cost a little.
  constexpr std::size_t kRoundChoices = 2;
  constexpr std::size_t kRoundMovesPerCluster = 16;
  for (bool has_gained = state.count() > 1; has_gained;) {
    const std::vector<double> sizes = fitter.sizes(state);
    const std::vector<Relocation> batch =
        compatible(cheapest(fitter.comm(),
                            propose(fitter, state, sizes, -fitter.resolution(state.objective), kRoundChoices),
                            kRoundMovesPerCluster * state.count()),
                   sizes, fitter.problem().least_size());
    has_gained = try_moves(fitter, state, batch, share) ||
                 (batch.size() > 1 && try_moves(fitter, state, std::span(batch).first(1), share));
    if (has_gained || tries == 0) continue;
    const std::vector<Relocation> moves = cheapest(
        fitter.comm(), propose(fitter, state, sizes, std::numeric_limits<double>::infinity(), state.count()),
        tries);
    has_gained = std::ranges::any_of(moves, [&](const Relocation& move) {
      return try_moves(fitter, state, {&move, 1}, share);
    });
  }
}

}  // namespace pairfuse
