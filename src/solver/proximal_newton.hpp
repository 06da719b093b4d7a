#pragma once

#include <vector>

#include "solver/conditioning.hpp"

namespace pairfuse {

/// The middle layer, for a loss that is not quadratic. It keeps a quadratic model of each unit's loss,
///
///     q_i(c_i + d) = l_i(c_i) + ∇l_i'd + d'(H_i + μ_i I)d / 2,
///
/// about a centre c. The layer below minimises that model plus the penalty, roughly, and its answer is the
/// target of a step of the centre. All calls are collective.
class ProximalNewton {
 public:
  /// The first two arguments must outlive it.
  ProximalNewton(const Fusion& fusion, const Conditioning& conditioning, Point centre);

  [[nodiscard]] const Quadratic& model() const { return model_; }
  [[nodiscard]] const Point& centre() const { return centre_; }

  /// About how much of the gap at `target` comes from the model's being off there.
  double model_error(const Point& target);
  /// Moves the centre toward the target of the last `model_error`, and renews the model. Units whose errors
  /// come to less than `negligible` in all may stay. Each cluster's step is halved until it lowers the true
  /// objective enough. If one was, `target` is drawn back too, and the result is true.
  bool step(Point& target, const Partition& clusters, double negligible);

  /// From their next renewal on, units with no curvature left keep a little damping, or not. It calms the
  /// waves in their clusters, but slows their drift.
  void damp_flat_units(bool damps) { damps_flat_units_ = damps; }
  /// From their next renewal on, all units have at least this damping. It fades with each step.
  void set_least_damping(double damping) { least_damping_ = damping; }
  /// From the next renewal of all units on, a loss that overstates its curvature is expanded with the true
  /// one, or not.
  void use_true_curvature(bool uses) { wants_true_curvature_ = uses; }

  /// Renews the whole model about another centre.
  void move_to(Point centre);
  /// Shifts each of these parts of the graph, which no edge may join to another, to its own optimum, be that
  /// infinitely far. The centre and `iterate` move alike. Parts that could gain less than `negligible` in all
  /// stay.
  void settle(const Partition& parts, double negligible, Point& iterate);

 private:
  class Search;

  /// After a step of this reach, a unit's model is renewed however little its curvature seems to matter.
  static constexpr double kLongReach = 4;

  /// False if the model's curvature is not the derivative of its slope, as in Fisher scoring.
  [[nodiscard]] bool has_exact_curvature() const;
  static std::vector<double> shared_move(const Point& to, const Point& from);
  /// Halves the step of all units and γ together until ψ ≤ 0, with the ψ of `Search`. False if it was so
  /// already.
  bool shorten_whole_step(Point& target) const;
  /// Moves γ toward the target's, with the common move of β that goes with it.
  void step_shared(const Point& target, Point& base) const;
  /// Collective. Renews the model of these units, whose centres have moved from `last`.
  void renew(std::span<const Local> nodes, const Point& last);
  void set_damping(std::size_t node, double damping);

  const Fusion& fusion_;
  const Conditioning& conditioning_;
  Point centre_;
  Quadratic model_;
  std::vector<double> damping_;  // μ
  std::vector<double> errors_;   // Each unit's part of the last `model_error`.
  double least_damping_ = 0;
  bool damps_flat_units_ = false;
  bool wants_true_curvature_ = false;
  bool has_true_curvature_ = false;  // The model is an expansion of `Fusion::exact_model`.
};

}  // namespace pairfuse
