#pragma once

#include <string>
#include <vector>

#include "frame/units.hpp"
#include "io/csv/table.hpp"

namespace pairfuse {

/// Collective. Whether the first of the `edges` in a table is in truth the line 0,1 or 0,1,2 by which pandas
/// names the columns of an unnamed frame. A sorted list of edges begins alike, so where nothing tells the two
/// apart, it is an edge and gets a note. Throws InputError where the line is unlike those below it.
bool starts_with_default_names(const Table& table, const std::vector<Edge>& edges, const UnitNames& names,
                               std::vector<std::string>& notes);

}  // namespace pairfuse
