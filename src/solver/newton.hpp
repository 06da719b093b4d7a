#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/components.hpp"
#include "model/model.hpp"

/// Newton's method over all ranks' nodes. The shared coefficients enter through their Schur complement, so a
/// step is one small solve per node and one all-reduce. All calls are collective.
namespace pairfuse {

/// True if a working correlation makes the model's gradient that of no function.
bool solves_equations(const Model& model);

/// Curvature added to a Newton system.
struct Shifts {
  std::span<const double> per_node = {};  ///< Added to the diagonal of H; empty for none.
  double shared_share = 1e-11;            ///< Of G's own diagonal.
};

/// On entry `step.beta` holds a force s; on return `step` is the Newton step of q + s'β from `at`.
/// Returns the squared Newton decrement.
double newton_step(const Communicator& comm, const Quadratic& quadratic, const Point& at,
                   const Shifts& shifts, Point& step);

/// G − Σ C H⁻¹ C', over all ranks.
std::vector<double> schur_complement(const Communicator& comm, const Quadratic& quadratic);

/// The sum over all ranks' nodes, as one node that every rank has.
Quadratic pooled_quadratic(const Communicator& comm, const Quadratic& quadratic);

/// This rank's part of the quadratic's gradient in γ.
std::vector<double> shared_gradient(const Quadratic& quadratic, const Point& at);

/// Moves `at` along `step` as far as is safe. The nodes of a group of `together`, if given, move alike.
/// Returns the longest reach of the whole step on this rank.
double move_safely(const Communicator& comm, const Model& model, const Partition* together, const Point& step,
                   Point& at);

/// Fisher scoring for an estimating equation can overshoot and swing for ever. This shortens the steps of the
/// rows that turn back, and lets them grow again when they do not.
class SwingDamper {
 public:
  void damp(Point& step, std::size_t rows);

 private:
  Point last_;
  std::vector<double> shares_;
};

/// The quadratic in one shift per part and a change of γ, from `at`. A group on k ranks has 1/k of its
/// record on each, so that sums over all parts count it once.
Quadratic quadratic_of_shifts(const Quadratic& quadratic, const Point& at, const Partition& groups);

/// Repeats a Newton step, which returns its decrement, until the model's objective has settled or the
/// decrement is at most `enough`. False if neither came about.
bool until_settled(const Communicator& comm, const Model& model, const std::function<double()>& take_step,
                   double enough = 0);

/// Minimises the objective + Σ (stiffness_i ‖β_i‖² / 2 − pull_i'β_i), from `at`. `expansion` is left near the
/// result; that of a quadratic model must be given.
void minimise_proximal(const Communicator& comm, const Model& model, std::span<const double> stiffness,
                       const Matrix& pull, Quadratic& expansion, Point& at);

/// With γ held, shifts the groups whose Newton decrement is above half the mean, or such nodes if no groups
/// are given, until each has settled. Those on their way to infinity need some thirty steps, in which no
/// other unit's rows are read. `expansion` is the model's near `at`. Those whose decrements come to less than
/// `negligible` stay. Returns the nodes that have moved.
std::vector<Local> settle_slow_groups(const Communicator& comm, const Model& model,
                                      const Quadratic& expansion, const Partition* groups, Point& at,
                                      double negligible = 0);

/// Minimises the model's objective over γ and a common shift of each group's coefficients; with no groups
/// given, over all coefficients. Toward an infinite optimum, it stops where the objective has settled.
/// The result and `enough` are those of `until_settled`.
bool minimise(const Communicator& comm, const Model& model, const Partition* groups, Point& at,
              double enough = 0);

}  // namespace pairfuse
