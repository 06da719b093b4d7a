#pragma once

#include <vector>

#include "select/shapes/ellipses.hpp"

namespace pairfuse {

/// Each cluster's weight of points, and their sum of squares and products about its centre (the lower half).
struct Scatters {
  std::vector<double> counts;
  Matrix products;
  std::vector<double> floors;  ///< Per coordinate, the least variance.
};

struct Covariances {
  CovarianceForm form;
  Matrix whiteners;  ///< As in `Ellipses`.
  double deviance;   ///< Σ n log |Σ| + tr Σ⁻¹S over the clusters.
};

/// A cluster's own covariance is drawn toward the common one, by as many points as it takes to determine it.
Covariances estimate_covariances(const Scatters& scatters, CovarianceForm form);

/// Of all forms, that with the least deviance and cost of parameters.
Covariances best_covariances(const Scatters& scatters, double parameter_cost);

}  // namespace pairfuse
