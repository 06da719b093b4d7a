#pragma once

#include <vector>

#include "model/design.hpp"
#include "model/model.hpp"
#include "pairfuse/problem.hpp"
#include "select/grouped.hpp"
#include "select/inference/soft_labels.hpp"

namespace pairfuse {

/// A member is a unit in a cluster, with a weight. A unit's members are adjacent. Left empty, each unit is
/// one member of weight 1.
struct Members {
  [[nodiscard]] std::size_t node(std::size_t member) const { return nodes.empty() ? member : nodes[member]; }
  [[nodiscard]] double weight(std::size_t member) const { return weights.empty() ? 1 : weights[member]; }

  std::vector<Local> nodes;
  std::vector<double> weights;
};

/// A solution of the estimating equations Σ w U(β, γ) = 0, where the sum is over each cluster's members.
/// Estimates are numbered part by part and term by term, and the shared ones come last.
struct Refit {
  [[nodiscard]] const Shape& shape() const { return model.shape(); }
  [[nodiscard]] const Partition& clusters() const { return estimate.clusters; }
  [[nodiscard]] std::size_t member_count() const { return clusters().part_of.size(); }
  [[nodiscard]] std::size_t first_shared() const { return clusters().parts * shape().p; }
  /// An estimate's term, as `Design` numbers them.
  [[nodiscard]] std::size_t term_of(std::size_t number) const {
    return number < first_shared() ? number % shape().p : shape().p + number - first_shared();
  }
  [[nodiscard]] const double* beta(std::size_t member) const {
    return estimate.coefficients[clusters().part_of[member]];
  }
  [[nodiscard]] Refit with(const Model& other) const {
    return {comm, other, rows, design, members, estimate};
  }
  /// Collective. Per part, the weight of its cluster's members.
  [[nodiscard]] std::vector<double> sizes() const;
  /// Collective. That of the rows.
  [[nodiscard]] double mean_weight() const;

  const Communicator& comm;
  const Model& model;
  const Rows& rows;
  const Design& design;
  const Members& members;
  const Grouped& estimate;  ///< Its partition is one of the members.
};

/// Collective. The same estimate, with a part for each of `count` clusters on every rank. `numbers` has each
/// part's cluster; a cluster without nodes has coefficients of 0.
Grouped on_every_rank(const Communicator& comm, const Grouped& estimate, const std::vector<Global>& numbers,
                      std::size_t count);

/// Collective. Sets `members` from the probabilities, and returns their partition with the coefficients of
/// `start`, which is `on_every_rank`.
Grouped spread_over_members(const Communicator& comm, const SoftLabels& labels, const Grouped& start,
                            Members& members);

}  // namespace pairfuse
