#pragma once

#include "solver/expansion.hpp"
#include "solver/newton.hpp"
#include "solver/quadratic/level.hpp"
#include "solver/state_archive.hpp"

namespace pairfuse {

/// The finest level, and its tie to the real problem: the level's quadratic expands the loss near the
/// iterate, and its capacities are the penalty's slopes there. All calls are collective.
template <class Real>
class Surrogate {
 public:
  /// At the problem's start.
  Surrogate(const Fusion& fusion, double fixed_step);
  /// At another surrogate's iterate.
  template <class Other>
  explicit Surrogate(Surrogate<Other>&& other);

  Level<Real>& level() { return level_; }

  /// Moves on to another λ. True if the step was so small that the level's steps and forces still hold.
  bool set_lambda(double lambda);
  /// Follows the iterate, unless the error of staying behind is far below `gap`.
  void follow(double gap);
  /// Goes back to the problem's start, and returns true, if this objective is far worse than that one's. A
  /// unit that strong edges pull in from far out can overshoot beyond repair. The steps must then be tuned
  /// anew.
  bool start_again_if_lost(double objective);
  /// Tightens or loosens the grip of flat nodes, from the next expansion on.
  void adapt_grip(double kappa, bool is_stuck);
  /// Shifts each part of the graph that a concave penalty has let go of to its own optimum, which may be
  /// infinitely far: sweeps would only creep there.
  void settle_free_parts();

  void transfer(StateArchive& archive, double lambda);

  [[nodiscard]] Point iterate() const;

 private:
  template <class Other>
  friend class Surrogate;

  void set_iterate(const Point& point);
  void set_capacities();
  void reshape();
  void grow_duals(double ratio);
  /// To be called when the expansion has moved.
  void take_up_expansion();
  /// Puts both the iterate and the centre there.
  void jump_to(Point point);
  /// The nodes whose expansions are off by more than a small share of `gap` after this step. Unset if all
  /// together are not off by much.
  [[nodiscard]] std::optional<std::vector<Local>> find_lagging(const Point& step, double gap) const;
  /// Moves the centre toward the iterate. False if it was near enough for this `gap`.
  bool move_centre(double gap);

  const Fusion& fusion_;
  double lambda_ = 0;
  double shaped_lambda_ = 0;  // At which the base steps were set.
  Expansion expansion_;
  Level<Real> level_;
  SwingDamper damper_;
};

}  // namespace pairfuse
