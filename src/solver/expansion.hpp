#pragma once

#include <span>

#include "solver/fusion.hpp"

namespace pairfuse {

/// The quadratic that stands in for the loss near a centre. A quadratic loss is its own, and has no centre.
class Expansion {
 public:
  explicit Expansion(const Fusion& fusion);

  [[nodiscard]] const Quadratic& quadratic() const {
    return fusion_.model.is_quadratic() ? fusion_.expansion : quadratic_;
  }
  [[nodiscard]] const Point& centre() const { return centre_; }

  void move_to(Point centre);
  /// Moves the centres of these nodes only; γ stays.
  void move_to(const Point& centre, std::span<const Local> nodes);

 private:
  /// Far out toward an infinite optimum the loss is flat, and rounding in the forces would throw a node
  /// about. A spring to the centre holds it, and vanishes where the iterate comes to rest.
  void tether_flat_nodes();

  const Fusion& fusion_;
  Point centre_;
  Quadratic quadratic_;
};

}  // namespace pairfuse
