#pragma once

#include "frame/frame.hpp"
#include "pairfuse/problem.hpp"

/// Offsets under a log link. Both calls are collective.
namespace pairfuse {

/// Adds the column's logarithm to the rows' offset. Refuses a negative exposure, and a count without any.
void add_exposure(const Frame& frame, std::size_t column, Rows& rows);

/// Why the offsets are plainly exposures themselves rather than their logarithms, or nothing.
std::string objection_to_offset(const Communicator& comm, const std::vector<double>& counts,
                                const std::vector<double>& offsets);

}  // namespace pairfuse
