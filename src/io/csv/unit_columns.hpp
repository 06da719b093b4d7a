#pragma once

#include <vector>

#include "io/csv/table.hpp"
#include "io/units.hpp"

/// The columns of a table that say something about a unit rather than a row. All calls are collective.
namespace pairfuse {

struct RowUnits {
  UnitNames names;
  std::vector<Global> of_row;
  /// False if each row is a unit of the rank that read it.
  bool grouped = false;
};

/// The units that the `key` columns name, joined by ':' if several; with no key, each row is one. Only the
/// listed `rows` count, if given, and `of_row` is then for them alone.
RowUnits find_units(const Table& table, const std::vector<std::size_t>& key, const std::vector<Local>* rows);

/// Refuses an empty or overlong cell. Unlike other cells, a name may be NA.
void require_named(const Table& table, std::size_t column, std::string_view what);

/// Each unit's mean of these columns.
Matrix read_coordinates(const Table& table, const std::vector<std::size_t>& columns, const RowUnits& units);

/// Each unit's value of covariates that must be the same in all its rows, with dummies for text.
Matrix read_membership(const Table& table, const std::vector<std::size_t>& columns, const RowUnits& units,
                       std::vector<std::string>& names, std::vector<std::string>& base_levels);

/// Each unit's amount: the value that all its rows have or, if they differ in some unit, their sum.
Matrix read_totals(const Table& table, std::size_t column, const RowUnits& units,
                   std::vector<std::string>& notes);

/// A number for each unit's label, which must be the same in all its rows.
std::vector<Global> read_groups(const Table& table, std::size_t column, const RowUnits& units);

}  // namespace pairfuse
