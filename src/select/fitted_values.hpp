#pragma once

#include "model/registry.hpp"
#include "pairfuse/prediction.hpp"

namespace pairfuse {

/// `Predictions::fitted`, given each new unit's clusters.
Matrix fitted_values(const ModelType& type, const FittedClusters& fitted, const NewUnits& units,
                     const std::vector<Prediction>& predictions);

}  // namespace pairfuse
