#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "select/inference/information.hpp"

namespace pairfuse {

/// Collective. Per part, 1 if a fitted probability or rate of one of its cluster's members has vanished.
std::vector<std::uint8_t> find_vanished(const Model& model, const Members& members, const Grouped& estimate);

/// Collective. Each estimate's model-based variance, from `sum_expansions` with the diagonal of the
/// information raised by a share.
using ModelVariances = std::function<std::vector<double>(const Quadratic& sums, double damping)>;

/// Collective. The bits of `EstimateFlag` for each estimate. `sums` and `variances` are the refit's own.
std::vector<std::uint8_t> find_estimate_flags(const Refit& refit, const Quadratic& sums,
                                              const std::vector<double>& variances,
                                              const ModelVariances& find_variances);

/// Collective. Flags that were found for the likeliest labels hold for the weighted refit too, since small
/// weights on other clusters' units determine nothing. But an estimate that runs off without those units
/// loses its flag if they give it the information of a whole event.
void clear_supported_flags(const Refit& weighted, const std::vector<double>& variances,
                           std::vector<std::uint8_t>& flags);

}  // namespace pairfuse
