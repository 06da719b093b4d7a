#pragma once

#include "io/csv/column_plan.hpp"

namespace pairfuse {

/// Collective. Sets the problem's rows, in the table's order, and the names of their columns. `event` is the
/// response's label that counts as 1, if one was named. Adds to `base_levels` as `read_dummies` does.
void read_table_rows(const Table& table, const ColumnPlan& plan, const Options& options,
                     const std::string& event, Problem& problem, std::vector<std::string>& base_levels);

}  // namespace pairfuse
