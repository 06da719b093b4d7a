#pragma once

#include <algorithm>
#include <cmath>

#include "model/design.hpp"
#include "model/registry.hpp"
#include "pairfuse/options.hpp"
#include "select/criteria/scores.hpp"
#include "select/inference/soft_labels.hpp"
#include "select/path/path.hpp"
#include "select/tree/tree.hpp"

namespace pairfuse {

/// What the choice of a partition has to go on.
struct SelectionProblem {
  [[nodiscard]] const Communicator& comm() const { return fusion.comm(); }
  [[nodiscard]] const Shape& shape() const { return fusion.model.shape(); }
  [[nodiscard]] double units() const { return static_cast<double>(fusion.graph.nodes().total()); }
  /// Unless the user has set it, this only keeps a few outliers from using up a given number of clusters.
  [[nodiscard]] double least_size() const {
    return static_cast<double>(options.min_cluster_size.value_or(
        options.clusters ? default_least_size(fusion.graph.nodes().total(), *options.clusters) : 1));
  }
  /// Where each unit is one point, `bic` and `mbic` are those of a mixture.
  [[nodiscard]] bool is_plain_bic() const {
    return (options.select == "bic" || options.select == "mbic") && scorer.is_hard();
  }
  /// What the criterion charges for a parameter.
  [[nodiscard]] double parameter_cost(double sample_size) const {
    return (options.select == "mbic" ? scorer.mbic_constant() : 1) * std::log(sample_size);
  }

  const Fusion& fusion;
  const std::vector<PathFit>& path;
  const Options& options;
  const Scorer& scorer;
  const std::vector<Global>& unit_of_node;
  const ModelType& type;
  const Rows& rows;  ///< Those of the nodes, as the model takes them.
  const Design& design;
  /// Per node, as in `Problem`.
  const Matrix& membership;
  const std::vector<std::string>& membership_names;
  const Matrix& totals;
};

/// Into the order of `Evidence::candidates`.
inline void sort_candidates(std::vector<ScoredModel>& candidates) {
  std::ranges::stable_sort(
      candidates, {}, [](const ScoredModel& model) { return std::pair(model.clusters, model.criterion); });
}

/// A partition, and why it was chosen. What `evidence` has per unit is per node here. Where it names
/// clusters, it uses the numbers of the result, which `in_order_of_first_units` gives.
struct Choice {
  Grouped estimate;
  std::optional<std::size_t> fit = std::nullopt;  ///< As `Selection::fit`.
  /// False if the clusters follow the graph's shape, so that a centre does not say who belongs.
  bool is_round = true;
  Evidence evidence = {};
  std::vector<std::string> notes = {};  ///< For `Result::notes`.
  /// Set if the estimates are to weigh each unit by its memberships.
  std::shared_ptr<const SoftLabels> soft_labels = nullptr;
  std::vector<MembershipEffect> membership_effects = {};
  /// Bits of `UnitFlag` per node, or empty if the search sets none.
  std::vector<std::uint8_t> flags = {};
  /// The estimate is a penalised fit to report as it is, without a refit or errors.
  bool is_penalised = false;
  /// Empty, or a row of p numbers per cluster of the result, alike on all ranks. Clusters with the same
  /// number in a column have that coefficient in common. Each column's numbers run from 0 without a gap.
  std::vector<Local> term_regions = {};
};

}  // namespace pairfuse
