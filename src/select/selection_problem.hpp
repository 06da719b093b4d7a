#pragma once

#include <cmath>

#include "pairfuse/options.hpp"
#include "select/criteria/scores.hpp"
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
  /// Without a variance within units, `bic` and `mbic` are those of a mixture.
  [[nodiscard]] bool is_plain_bic() const {
    return (options.select == "bic" || options.select == "mbic") && scorer.variance() > 0;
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
  bool has_varying_intercept;
};

/// A partition, and the fit on the path that it came from.
struct Choice {
  Grouped estimate;
  std::size_t fit = 0;
  /// False if the clusters follow the graph's shape, so that a centre does not say who belongs.
  bool is_round = true;
};

}  // namespace pairfuse
