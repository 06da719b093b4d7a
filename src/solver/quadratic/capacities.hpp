#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/vectors.hpp"
#include "solver/quadratic/level.hpp"

/// Changes of a level's capacities that keep its duals warm. `Level::set_base_steps` must follow.
namespace pairfuse {

/// A capacity whose square would underflow becomes 0. The certificate still counts such an edge.
template <class Real>
Real stored_capacity(double capacity) {
  const double least = 100 * std::sqrt(std::numeric_limits<Real>::min());
  return static_cast<Real>(capacity < least ? 0 : std::min(capacity, 1 / least));
}

template <class Real, class CapacityOf>
void set_capacities(Level<Real>& level, CapacityOf capacity_of) {
  for (std::size_t edge = 0; edge < level.graph.edges(); ++edge) {
    const Real capacity = stored_capacity<Real>(capacity_of(edge));
    if (capacity == 0 && level.capacity[edge] > 0)
      std::fill_n(&level.dual[edge * level.stride], level.stride, 0);
    level.capacity[edge] = capacity;
  }
}

/// Collective. Gives each edge's ‖β_i − β_j‖ to `convert`, which changes them in place.
template <class Real, class Convert>
std::vector<double> capacities_at_iterate(Level<Real>& level, const Convert& convert) {
  level.find_jumps();
  std::vector<double> values(level.step.data(), level.step.data() + level.graph.edges());
  convert(values);
  return values;
}

/// Before λ grows by this ratio: duals at their bounds grow as it does, and those deep inside clusters
/// hardly.
template <class Real>
void grow_duals(Level<Real>& level, double ratio) {
  // After a longer step, most of those edges will be inside clusters.
  constexpr double kMostGrowth = 4;
  const auto growth = static_cast<Real>(std::min(ratio, kMostGrowth) - 1);
  with_stride(level.stride, [&](auto stride) {
    for (std::size_t edge = 0; edge < level.graph.edges(); ++edge) {
      Real* dual = &level.dual[edge * stride];
      Real squares = 0;
      for (std::size_t k = 0; k < stride; ++k) squares += dual[k] * dual[k];
      const Real bound = level.capacity[edge] * level.capacity[edge];
      const Real load = squares < bound ? squares / bound : 1;
      for (std::size_t k = 0; k < stride; ++k) dual[k] *= 1 + growth * load;
    }
  });
}

/// Sets the capacities, and scales each dual with its own, so that one at its bound stays there. The forces
/// follow.
template <class Real>
void rescale_edges(Level<Real>& level, const std::vector<double>& capacities) {
  const Local* from = level.graph.from();
  const Local* to = level.graph.to();
  with_stride(level.stride, [&](auto stride) {
    for (std::size_t edge = 0; edge < capacities.size(); ++edge) {
      const Real last = std::exchange(level.capacity[edge], stored_capacity<Real>(capacities[edge]));
      if (last == 0 || last == level.capacity[edge]) continue;
      const Real growth = level.capacity[edge] / last - 1;
      for (std::size_t k = 0; k < stride; ++k) {
        const Real change = growth * level.dual[edge * stride + k];
        level.dual[edge * stride + k] += change;
        level.force[from[edge] * stride + k] += change;
        level.force[to[edge] * stride + k] -= change;
      }
    }
  });
}

}  // namespace pairfuse
