#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "pairfuse/loss.hpp"
#include "pairfuse/result.hpp"

namespace pairfuse {

/// What a finished fit knows, whole and in the data's own units. Members are as in `Options` and `Selection`.
struct FittedClusters {
  std::string model = "means";
  std::shared_ptr<const Loss> loss;
  Clustering clustering;
  double scatter = 1;
  bool is_round = true;
  /// Per unit: coordinates if `has_coordinates`, and otherwise the values of means, or nothing.
  Matrix places;
  bool has_coordinates = false;
  Matrix steadied;  ///< May be empty.
  /// Of `Evidence`, for all units. Each may be empty.
  FittedModel selection_model = {};
  std::vector<double> probabilities = {};
  Matrix memberships = {};
  std::map<std::string, double> loss_parameters = {};
  /// For all units, if the fit had an intercept for each.
  std::vector<double> unit_intercepts = {};
};

/// New units. The rows have a column per term: with the intercept's, and with the reference category last.
/// A row whose outcome is unknown has the weight 0.
struct NewUnits {
  Rows rows;
  Matrix coordinates;
  std::vector<std::int64_t> known_as;  ///< Per unit: the fitted unit that it is, or −1.
  std::vector<Edge> edges;             ///< From a new unit to a fitted one.
  Matrix membership = {};              ///< As in `Problem`, if the fit had it.
};

struct Prediction {
  enum class Source { known, neighbours, data, prior };

  Source source = Source::prior;
  /// The clusters that are at all likely, with their probabilities, the likeliest first. For a point that
  /// may be background, they add up to less than 1.
  std::vector<std::pair<double, std::int64_t>> clusters;
};

struct Predictions {
  std::vector<Prediction> units;
  /// Per row, the expected outcome averaged over the likely clusters: the values, the categories' shares with
  /// the reference last, the mean response per trial, or the hazard over the unit's baseline.
  Matrix fitted;
};

/// Does not communicate. Throws InputError if the parts do not fit together.
Predictions predict(const FittedClusters& fitted, const NewUnits& units);

}  // namespace pairfuse
