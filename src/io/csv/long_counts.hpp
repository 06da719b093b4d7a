#pragma once

#include <vector>

#include "io/csv/table.hpp"
#include "pairfuse/problem.hpp"

/// A long table of counts, which has a row per category. Both calls are collective.
namespace pairfuse {

/// Names the categories in `column`, and leaves each row's category and count in y.
void read_long_counts(const Table& table, std::size_t column, const std::vector<double>& counts,
                      Problem& problem);

/// Once those rows are grouped by unit: makes them a row per unit and time, with a column per category.
/// Repeated rows add up.
void widen_counts(const Table& table, bool keep_time, Problem& problem);

}  // namespace pairfuse
