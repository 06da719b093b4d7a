#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pairfuse/matrix.hpp"

/// Why a partition was chosen, and how sure it is (docs/selection.md).
namespace pairfuse {

/// One model that the selection tried.
struct ScoredModel {
  std::int64_t clusters = 0;
  std::string model;     ///< In words, such as "unit levels + heavy tails".
  double criterion = 0;  ///< Lower is better.
  bool chosen = false;
};

/// The model that chose the labels, as `predict` needs it. Its clusters are numbered as those of the result.
struct FittedModel {
  std::string kind;  ///< Empty for a partition without a model of its own.
  std::map<std::string, Matrix, std::less<>> parameters;
};

/// A cluster on a chain. Its ends are units, and it runs from one to the other in the chain's order.
struct Segment {
  std::int64_t cluster = 0;
  std::int64_t first = 0;
  std::int64_t last = 0;
  /// The units between which its start lies with 95% confidence, and the probability that it is at `first`.
  std::int64_t earliest_first = 0;
  std::int64_t latest_first = 0;
  double probability = 1;
};

/// What the search gave on resampled units.
struct Bootstrap {
  std::vector<std::int64_t> clusters;  ///< The number found in each repetition.
  /// Per cluster of the result: the mean, over the repetitions, of its best Jaccard index with a cluster
  /// found.
  std::vector<double> stability;
};

/// All is alike on all ranks, except what is per unit.
struct Evidence {
  /// The name of the criterion that decided, such as "mixture BIC". Empty if none did.
  std::string criterion;
  std::vector<ScoredModel> candidates;  ///< By their number of clusters, and then by their criterion.
  /// Units differ by degrees: within their clusters or, if there is one cluster, without forming groups.
  bool has_continuum = false;
  FittedModel model;
  /// Per unit of this rank: the probability of its cluster. Empty if the method gives none.
  std::vector<double> probabilities;
  /// Per unit of this rank: the probability of each cluster. It may have no columns.
  Matrix memberships;
  std::vector<Segment> segments;  ///< For a chain, in its order.
  std::optional<Bootstrap> bootstrap;
};

}  // namespace pairfuse
