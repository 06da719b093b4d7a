#pragma once

#include "frame/frame.hpp"
#include "pairfuse/problem.hpp"

/// A long table of counts, which has a row per category. All calls are collective.
namespace pairfuse {

/// Sorted, so that the order of the terms does not depend on the order of the rows.
std::vector<std::string> find_categories(const Frame& frame, std::size_t column);

/// Two columns: each row's position among the categories, and its count.
Matrix long_counts(const Frame& frame, std::size_t column, const std::vector<std::string>& categories,
                   const std::vector<double>& counts);

/// The same rows with a column per category.
Matrix spread_counts(const Frame& frame, const Matrix& long_counts, std::size_t categories);

/// Once those rows are grouped by unit: makes them a row per unit and time, with a column per category.
/// Repeated rows add up.
void widen_counts(const Frame& frame, std::size_t categories, bool keep_time, Rows& rows);

}  // namespace pairfuse
