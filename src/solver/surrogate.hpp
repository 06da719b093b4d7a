#pragma once

#include "solver/fusion.hpp"
#include "solver/level.hpp"
#include "solver/newton.hpp"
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
  void expand_at_centre();
  /// Moves the centre toward the iterate and expands anew. False if the error was far below `gap` anyway.
  bool move_centre(double gap);
  /// Far out toward an infinite optimum the loss is flat, and rounding in the forces would throw a node
  /// about. A spring to the centre holds it, and vanishes where the iterate comes to rest.
  void tether_flat_nodes();

  const Fusion& fusion_;
  double lambda_ = 0;
  double shaped_lambda_ = 0;  // At which the base steps were set.
  Point centre_;              // Of the expansion; empty if the loss is quadratic.
  Quadratic expansion_;       // Likewise.
  Level<Real> level_;
  SwingDamper damper_;
};

}  // namespace pairfuse
