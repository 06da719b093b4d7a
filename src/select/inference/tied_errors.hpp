#pragma once

#include "select/inference/errors.hpp"
#include "select/inference/tied.hpp"

namespace pairfuse {

/// Collective. As `partition_errors`, for a refit under ties that is `on_every_rank`. With more parameters
/// than `kMostCovariedEstimates`, the errors are unknown.
Errors tied_errors(const Refit& refit, const Ties& ties, double inflation);

}  // namespace pairfuse
