#pragma once

#include <functional>
#include <optional>
#include <string>

#include "pairfuse/evidence.hpp"
#include "select/mixture/search.hpp"

namespace pairfuse::mixture {

inline constexpr std::string_view kCriterionName = "mixture BIC";
inline constexpr std::string_view kValidatedName = "cross-validated deviance";

/// The outcome of a search of any number of units.
struct Found {
  Model model;
  std::string criterion;
  /// What was compared, and the entry that was chosen.
  Search::Table table;
  Search::Table::key_type chosen;
};

struct Plan {
  Goal goal;
  /// Per node, a random number in (0, 1), for samples and folds.
  std::vector<double> lots;
  /// Choose the number of components by cross-validation.
  bool cross_validates = false;
  /// Offers more starts to the search of these units. It may be empty.
  std::function<void(const Units&, Search&)> challenge = nullptr;
};

/// Collective. Explores a sample if there are many units, and then goes on with all of them.
std::optional<Found> find_mixture(const Data& data, const Units& units, const Plan& plan);

/// Collective. Those of the units whose lot is below this share.
Units sample_of(const Data& data, const Units& units, const std::vector<double>& lots, double share);

/// Collective. The sample that `find_mixture` explores.
Units search_sample(const Data& data, const Units& units, const std::vector<double>& lots, const Goal& goal);

/// Collective. −2 log L of each of five folds of the units, under the parameters that `train` fits to the
/// others.
double held_out_deviance(const Data& data, const Units& units, const std::vector<double>& lots,
                         const std::function<Parameters(const Units&)>& train);

/// Each row's likeliest column.
std::vector<Local> likeliest(const Matrix& memberships);

/// Collective. Repeats the search on resamples of all units. `labels` are the clusters to find again.
Bootstrap bootstrap(const Data& data, const Plan& plan, const std::vector<Local>& labels,
                    std::size_t clusters, const std::vector<Global>& unit_of_node, const Options& options);

}  // namespace pairfuse::mixture
