#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "select/selection_problem.hpp"

namespace pairfuse {

/// A hard partition with its coefficients. All but the labels is alike on all ranks.
struct Labelling {
  [[nodiscard]] std::size_t count() const { return centres.rows(); }

  std::vector<Local> labels;  ///< Per node.
  Matrix centres;             ///< p per cluster.
  std::vector<double> shared;
  double objective = 0;  ///< `Model::objective` over all ranks, as of the last fit.
};

/// What it would cost to move a node out of its cluster and into another.
struct Relocation {
  double cost;
  Global unit;  ///< Breaks ties alike on any number of ranks.
  Global node;  ///< Its global number.
  Local from;
  Local to;
};

/// Collective. The `most` cheapest of all ranks' relocations, in rising order.
std::vector<Relocation> cheapest(const Communicator& comm, std::vector<Relocation> offers, std::size_t most);

/// Fits hard partitions, and moves units to the cluster where their loss is least: Lloyd's algorithm for any
/// model. All calls but the accessors are collective.
class Reassigner {
 public:
  /// A unit's objective at the centres of some clusters, among which its own is at `own`. For a quadratic
  /// model they are relative to that.
  struct Costs {
    /// The position of the cheapest cluster other than its own. There must be one.
    [[nodiscard]] std::size_t runner_up() const;

    Local unit;
    std::span<const Local> clusters;
    const double* values;
    std::size_t own;
  };

  explicit Reassigner(const SelectionProblem& problem);

  [[nodiscard]] const SelectionProblem& problem() const { return problem_; }
  [[nodiscard]] const Communicator& comm() const { return problem_.comm(); }
  [[nodiscard]] const Model& model() const { return model_; }
  /// About the arithmetic of one pass over all ranks' units with this many clusters.
  [[nodiscard]] double pass_cost(std::size_t count) const;
  /// Differences of the objective below this are rounding.
  [[nodiscard]] double resolution(double objective) const;
  /// This share of the objective's excess over the units' own fits, but no less than the resolution.
  [[nodiscard]] double tolerance(double objective, double share) const;
  /// Added to a cluster's curvature, so that what its rows leave open stays where it is.
  [[nodiscard]] double least_curvature() const { return least_curvature_; }
  /// A stream for one unit, keyed by its data, so that the order of the rows does not matter.
  [[nodiscard]] Random stream(std::uint64_t draw, Local unit) const { return {draw, keys_[unit]}; }
  /// The objective of a unit at its cluster's centre, less that of its own fit.
  [[nodiscard]] double excess(const Labelling& state, Local unit) const;

  [[nodiscard]] Relocation relocation(const Labelling& state, Local unit, Local to, double cost) const;
  /// Changes the label on the rank that has the node.
  void apply(const Relocation& move, Labelling& state) const;

  [[nodiscard]] Labelling one_cluster();
  [[nodiscard]] std::vector<double> sizes(const Labelling& state) const;
  [[nodiscard]] Point on_nodes(const Labelling& state) const;
  /// Each unit's expansion at its cluster's centre, valid until the next call.
  const Quadratic& expand_units(const Labelling& state);
  /// The sums of those over each label, and over all ranks.
  [[nodiscard]] Quadratic sum_units(const Quadratic& units, const std::vector<Local>& labels,
                                    std::size_t count) const;
  /// For each cluster, the `most` clusters whose centres are nearest to its own, itself first.
  [[nodiscard]] std::vector<Local> nearest(const Matrix& centres, std::size_t most) const;
  /// Visits each unit with its costs in the clusters near its own.
  void for_costs(const Labelling& state, const std::function<void(const Costs&)>& visit) const;

  /// One Newton step on the coefficients; returns its decrement.
  double step(Labelling& state);
  /// Fits the coefficients to the labels, to well within `tolerance` with this share.
  void fit(Labelling& state, double share);
  /// Reassigns and refits until a pass gains less than `tolerance` with this share. No cluster ends with
  /// fewer than the least size.
  void relax(Labelling& state, double share);

 private:
  /// `for_costs` by differences from each unit's own cost, which a quadratic has without a pass over rows.
  void for_quadratic_costs(const Labelling& state, const std::function<void(const Costs&)>& visit) const;
  /// Moves each unit to its cheapest cluster, and sets the objective that this gives. False if none moved.
  bool assign(Labelling& state) const;
  /// Brings each cluster up to the least size with the units that cost least to move.
  void fill_small(Labelling& state) const;

  const SelectionProblem& problem_;
  const Model& model_;
  Point pooled_;
  double pass_cost_ = 0;  // For a few clusters.
  double least_curvature_ = 0;
  std::size_t neighbours_ = 0;
  std::vector<double> own_objectives_;
  std::vector<std::uint64_t> keys_;
  std::vector<double> metric_;  // The mean curvature of a unit at the pooled fit.
  Quadratic units_;
};

}  // namespace pairfuse
