#pragma once

#include "model/registry.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. For a model in which each unit has a free level, and rows whose values are valid: throws
/// InputError unless the loss can take the rows, and they determine every term.
void check_free_levels(const Communicator& comm, const Ownership& units, const ModelType& model,
                       const Problem& problem);

}  // namespace pairfuse
