#pragma once

#include "graph/builder.hpp"
#include "pairfuse/catalogue.hpp"
#include "pairfuse/options.hpp"
#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Whether the graph says where units lie, rather than how alike their estimates are.
bool is_users_graph(const GraphSpec& graph, const Problem& problem);

// Squares of larger values, summed over many units, would overflow.
inline constexpr double kLargestValue = 1e100;

/// Collective. Throws InputError unless `membership` and `totals`, whose shapes are right, can be used, and
/// the graph suits the options that depend on its kind.
void check_unit_data(const Communicator& comm, const Ownership& units, const ModelInfo& model,
                     const Options& options, const Problem& problem);

}  // namespace pairfuse
