#pragma once

#include "frame/column_plan.hpp"
#include "frame/frame.hpp"
#include "io/csv/table.hpp"

namespace pairfuse {

/// Collective. Gives each column of a loaded table the type that is needed of it, and takes its cells. A
/// column is numeric if most of its cells are numbers. Any other cell in it is then refused, and so is a row
/// of totals. The table must outlive the frame.
Frame typed_columns(Table& table, const std::vector<ColumnNeed>& needs);

/// Collective. Loads the columns that are needed, and does the same.
Frame load_columns(Table& table, const std::vector<ColumnNeed>& needs);

}  // namespace pairfuse
