#pragma once

#include <vector>

#include "model/registry.hpp"
#include "pairfuse/prediction.hpp"

namespace pairfuse {

/// A prediction per new unit, on one rank.
std::vector<Prediction> predict_clusters(const ModelType& type, const FittedClusters& fitted,
                                         const NewUnits& units);

}  // namespace pairfuse
