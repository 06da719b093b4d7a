#pragma once

#include <vector>

#include "io/csv/table.hpp"

namespace pairfuse {

/// Collective. Numbers, or dates as days. Other text is numbered in the order of its first rows, unless
/// `spacing_matters`.
std::vector<double> read_times(const Table& table, std::size_t column, bool order_matters,
                               bool spacing_matters);

}  // namespace pairfuse
