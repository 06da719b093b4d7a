#pragma once

#include <string_view>

#include "model/design.hpp"
#include "pairfuse/prediction.hpp"
#include "select/mixture/search.hpp"

/// A fitted mixture as a result keeps it (docs/files.md), in the data's own units.
namespace pairfuse::mixture {

inline constexpr std::string_view kStoredKind = "unit mixture";

FittedModel store(const Data& data, const Design& design, const Model& model);

/// Each new unit's probability of each cluster. Throws InputError if the stored model is damaged, or needs
/// covariates of membership that the units lack.
Matrix predict_memberships(const ModelType& type, const FittedClusters& fitted, const NewUnits& units);

}  // namespace pairfuse::mixture
