#pragma once

#include <optional>
#include <vector>

#include "model/registry.hpp"
#include "pairfuse/result.hpp"

namespace pairfuse {

/// What a finished fit knows, in the data's own units.
struct FittedClusters {
  const ModelType& type;
  Clustering clustering;
  double scatter = 1;
  bool is_round = true;
  Matrix
      places;  ///< Per unit: coordinates if `has_coordinates`, and otherwise the values of means, or nothing.
  bool has_coordinates = false;
  Matrix steadied;  ///< As in `Selection`, or empty.
};

/// New units. The rows are as a model takes them: with an intercept column, and the reference category last.
/// A row whose outcome is unknown has the weight 0.
struct NewUnits {
  Rows rows;
  Matrix coordinates;
  std::vector<Global> known_as;  ///< Per unit: the fitted unit that it is, or −1.
  std::vector<Edge> edges;       ///< From a new unit to a fitted one.
};

struct Prediction {
  enum class Source { known, neighbours, data, prior };

  Source source = Source::prior;
  /// The clusters that are at all likely, with their probabilities, the likeliest first.
  std::vector<std::pair<double, Global>> clusters;
};

/// A prediction per new unit, on one rank.
std::vector<Prediction> predict_clusters(const FittedClusters& fitted, const NewUnits& units);

/// A row's expected outcome, averaged over the likely clusters: the values, the categories' shares with the
/// reference last, or the mean response per trial.
std::vector<double> fitted_values(const FittedClusters& fitted, const Rows& rows, std::size_t row,
                                  const Prediction& prediction);

}  // namespace pairfuse
