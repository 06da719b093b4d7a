#pragma once

#include <vector>

#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// Collective. True if each unit has one row, with a time.
bool has_unit_times(const Communicator& comm, const Rows& rows);

/// Collective. The place on a chain of each unit of `rows`, whose numbers are `units`: by time if
/// `has_unit_times`, and otherwise, as among equal times, by number.
std::vector<Global> chain_positions(const Communicator& comm, const Rows& rows,
                                    const std::vector<Global>& units);

/// Collective. Joins the units that follow each other. `positions` are those of the owned units.
std::vector<Edge> chain_edges(const Communicator& comm, const Ownership& units,
                              const std::vector<Global>& positions);

}  // namespace pairfuse
