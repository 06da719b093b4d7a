#pragma once

#include "model/registry.hpp"
#include "pairfuse/options.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. Throws InputError unless the problem is whole and suits the model. Gives columns without names
/// their default ones, and puts each unit's rows in time order. Returns which rank has which units.
Ownership check_problem(const Communicator& comm, const ModelType& model, const Options& options,
                        Problem& problem);

}  // namespace pairfuse
