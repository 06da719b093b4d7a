#pragma once

#include "frame/terms.hpp"
#include "frame/units.hpp"

/// The columns of a frame that say something about a unit rather than a row. All calls are collective.
namespace pairfuse {

struct RowUnits {
  UnitNames names;
  std::vector<Global> of_row;
  /// False if each row is a unit of the rank that read it.
  bool grouped = false;
};

/// The units that the `key` columns name, joined by ':' if several; with no key, each row is one. Only the
/// listed `rows` count, if given, and `of_row` is then for them alone.
RowUnits find_units(const Frame& frame, const std::vector<std::size_t>& key, const std::vector<Local>* rows);

/// Each unit's mean of these columns. On the sphere, the first is a longitude.
Matrix read_coordinates(const Frame& frame, const std::vector<std::size_t>& columns, const RowUnits& units,
                        bool on_sphere);

/// A row per unit of covariates that must be the same in all its rows.
Matrix read_membership(const Frame& frame, const Terms& terms, const std::vector<std::size_t>& columns,
                       const RowUnits& units);

/// Each unit's amount: the value that all its rows have or, if they differ in some unit, their sum.
Matrix read_totals(const Frame& frame, std::size_t column, const RowUnits& units,
                   std::vector<std::string>& notes);

/// A number for each unit's label, which must be the same in all its rows.
std::vector<Global> read_groups(const Frame& frame, std::size_t column, const RowUnits& units,
                                std::vector<std::string>* notes);

}  // namespace pairfuse
