#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "graph/local_graph.hpp"
#include "solver/kernels/residuals.hpp"
#include "solver/quadratic/displacement.hpp"
#include "solver/quadratic/node_block.hpp"
#include "solver/quadratic/piecewise.hpp"
#include "solver/quadratic/wavefront.hpp"

namespace pairfuse {

/// Over-relaxed sweeps converge faster, but hardly damp the waves of force that a change from outside sets
/// off.
inline constexpr double kFullRelaxation = 1.8;
inline constexpr double kMildRelaxation = 1.3;

/// What all levels of one problem have in common.
struct Scales {
  bool separable = false;
  double least_curvature = 0;
  double spread = 0;  ///< A typical distance between units' coefficients.
  double largest_scale = std::numeric_limits<double>::infinity();  ///< A bound on F − F₀ at the optimum.
  double least_kappa = 0;
  /// A node's edges get the steps that at least this much curvature would give them.
  double least_step_curvature = 0;
  double fixed_step = 0;  ///< If not 0, every edge has this step, whatever κ.
  /// Units leave directions open along which sweeps only drift, so a forest is solved exactly from the start.
  bool is_singular = false;
  bool is_traced = false;  ///< The iterate is read after every sweep.
  double tie = 0;          ///< Ends this near each other count as fused, whatever their dual.
};

/// The parts of the duality gap at an iterate, roughly, over all ranks.
struct Residuals {
  EdgeSums edges;
  BalanceSums nodes;
  Displacement displacement;  ///< Since the last measurement.

  /// What is left of the gap once fused nodes are made equal, at best.
  [[nodiscard]] double open_gap() const { return edges.open_slack + nodes.imbalance; }
  [[nodiscard]] double gap() const { return edges.fused_slack + open_gap(); }
  /// About F − F₀.
  [[nodiscard]] double scale() const { return edges.open_penalty + nodes.force; }
};

/// A weighted fusion problem with a quadratic loss, and the sweep's iterate on it. All calls but
/// `set_quadratic` are collective. The graph and the quadratic must outlive it.
template <class Real>
class Level {
 public:
  /// With β, the duals and the capacities all zero.
  Level(const LocalGraph& local_graph, const Quadratic& loss, const Scales& common);

  /// To be called when the quadratic has changed.
  void set_quadratic();
  /// To be called when the capacities have changed.
  void set_base_steps();
  /// Sets the steps for this κ and the edges' states, and measures the iterate.
  Residuals set_steps(double kappa);
  /// Multiplies all steps, and so κ, by a factor.
  void scale_steps(double factor);
  /// Leaves ‖β_i − β_j‖ in each edge's `step`, until the next `set_steps`.
  void find_jumps();
  /// To be called when β or the duals were changed from outside: half a sweep, which restores the forces.
  /// With a relaxation of 0, the duals stay as they are.
  void restart(Real relaxation = 1);
  /// The last sweep before the iterate is read must have a relaxation of 1.
  void sweep(Real relaxation) { sweeps(1, relaxation, relaxation); }
  /// The same as one at a time, but faster.
  void sweeps(std::size_t count, Real relaxation = static_cast<Real>(kMildRelaxation),
              Real last_relaxation = 1);

  /// Frees what the next sweep or measurement can make anew.
  void release_scratch();
  [[nodiscard]] bool is_isotropic() const { return quadratic.shape.curvature == Curvature::isotropic; }
  /// True if most edges lie in rows as a grid's do, which makes a sweep several times cheaper.
  [[nodiscard]] bool is_periodic() const { return is_periodic_; }
  /// The cost of a sweep, in edges.
  [[nodiscard]] double size() const;
  [[nodiscard]] Piecewise flattened(double gap) const;

  const LocalGraph& graph;
  const Quadratic& quadratic;
  Scales scales;
  std::size_t stride;

  Buffer<Real> beta;  ///< With ghosts.
  std::vector<double> shared;
  Buffer<Real> curvature;  ///< A positive scale of each node's Hessian.
  Buffer<Real> capacity;
  Buffer<Real> dual;
  Buffer<Real> step;
  Buffer<std::uint8_t> states;
  Buffer<Real> force;

 private:
  NodeBlock<Real>& nodes();
  EdgeArrays<Real> edge_arrays();
  /// Sets each base step, and their sums.
  template <class StepOf>
  void sum_over_edges(StepOf step_of);
  /// All but those in `done`.
  void step_edges(Real* from_rows, Real relaxation, Wavefront::Range done = {});

  NodeBlock<Real> nodes_;
  Buffer<Real> lead_;
  std::vector<Local> run_starts_;
  std::vector<std::uint8_t> periods_;
  bool is_periodic_;
  Wavefront wavefront_;
  Buffer<Real> base_step_;
  Buffer<Real> base_sums_;  // Over each node's edges,
  Buffer<Real> node_sums_;  // as is this, of the steps.
  DisplacementSample<Real> sample_;
  bool has_linear_ = false;   // The node block has the present quadratic.
  bool is_prepared_ = false;  // The nodes' systems are factored for the present steps.
};

}  // namespace pairfuse
