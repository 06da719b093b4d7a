#pragma once

#include "graph/contraction.hpp"
#include "solver/quadratic/level.hpp"
#include "solver/quadratic/piecewise.hpp"

namespace pairfuse {

/// A level's problem with β held equal within aggregates, started from that level's iterate.
/// All calls are collective.
template <class Real>
class Coarsening {
 public:
  Coarsening(Level<Real>& fine, Aggregates aggregates);

  Level<Real>& coarse() { return coarse_; }

  /// Adds the coarse change of β to each aggregate's members, and shares the change of each coarse dual among
  /// its fine edges in proportion to their capacities.
  /// Where the aggregates come with trees, what that leaves unbalanced is carried along their branches.
  /// This uses the coarse iterate up.
  void correct_fine();

  /// The same point, on the fine level's nodes.
  [[nodiscard]] Piecewise lift(Piecewise coarse) const;

 private:
  void restrict_loss();
  void restrict_edges();
  void restrict_beta();
  void route_along_branches();

  Level<Real>& fine_;
  Buffer<Aggregates::Branch> branches_;
  Contraction contraction_;
  Quadratic quadratic_;
  Level<Real> coarse_;
  // Where the coarse iterate started.
  Buffer<Real> first_beta_;
  Buffer<Real> first_dual_;
};

/// A small level copied whole to every rank, where aggregates may span ranks and a sweep sends no message.
template <class Real>
class Replica {
 public:
  explicit Replica(Level<Real>& distributed);

  Level<Real>& whole() { return whole_; }

  /// Takes this rank's share of the iterate back.
  void copy_back();

 private:
  template <class T>
  void gather_edges(const Buffer<T>& rows, std::size_t width, Buffer<T>& all) const;

  Level<Real>& distributed_;
  LocalGraph graph_;
  Quadratic quadratic_;
  Level<Real> whole_;
};

}  // namespace pairfuse
