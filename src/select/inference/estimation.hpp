#pragma once

#include "select/inference/errors.hpp"

namespace pairfuse {

/// A partition to estimate, and what else is known of it.
struct EstimationProblem {
  const Communicator& comm;
  Model& model;  ///< Its working correlation keeps the final value.
  const Rows& rows;
  const Design& design;
  std::vector<Global> numbers;  ///< Of each part's cluster in the result.
  bool estimates_correlation = true;
  const SoftLabels* labels = nullptr;
  std::span<const Local> term_regions = {};  ///< As in `Choice`.
  double inflation = 1;                      ///< Of the variances, for dependence between units.
};

struct Estimation {
  Errors errors;
  /// With soft labels, the coefficients that each part's cluster has on its own units alone.
  std::optional<Grouped> plain = std::nullopt;
  bool settled = true;
};

/// Collective. Refits `estimate` without the penalty, by the soft labels or under the ties if there are any,
/// and finds its errors.
Estimation estimate_clusters(const EstimationProblem& problem, Grouped& estimate);

}  // namespace pairfuse
