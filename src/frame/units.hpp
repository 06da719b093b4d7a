#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frame/text_numbering.hpp"
#include "pairfuse/problem.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse {

/// The units' names. Units are numbered by first appearance, and shared out evenly. All calls that take or
/// return other ranks' units are collective.
class UnitNames {
 public:
  static constexpr Global kUnknown = -1;

  /// Units named by their own numbers, where they are.
  UnitNames(const Communicator& comm, std::size_t owned) : comm_(comm), units_(comm, owned) {}

  /// `names` are the distinct names on this rank, in the order in which they appear; ranks hold the input in
  /// order. Sets `numbers` to the unit of each.
  UnitNames(const Communicator& comm, Texts names, std::vector<Global>& numbers);

  [[nodiscard]] const Ownership& units() const { return units_; }
  [[nodiscard]] bool are_numbers() const { return are_numbers_; }
  /// Of an owned unit.
  [[nodiscard]] std::string name(std::size_t unit) const {
    return are_numbers_ ? std::to_string(units_.global(unit)) : std::string(names_[unit]);
  }

  /// The unit with each name, or kUnknown.
  [[nodiscard]] std::vector<Global> find(Texts names) const;
  /// The same, but an id such as 7.0 or 1e+05 that is no name is read as the whole number.
  [[nodiscard]] std::vector<Global> find_ids(const Texts& ids) const;
  /// The names of a few units, which all ranks ask for alike.
  [[nodiscard]] std::vector<std::string> names_of(const std::vector<Global>& units) const;
  /// For a name that all ranks pass alike and `find` does not know: what probably went wrong, or nothing.
  [[nodiscard]] std::string diagnose(const std::string& name) const;

 private:
  Communicator comm_;
  Ownership units_;
  bool are_numbers_ = true;
  Texts names_;
  TextNumbering directory_;  // Each name is on the rank that its hash picks.
  std::vector<Global> directory_units_;
};

Texts as_texts(const std::vector<Global>& ids);
/// The distinct ids as text. Each id is replaced by its position among them.
Texts distinct_names(std::vector<Global>& ids);

/// Collective. Takes each row to its unit's rank, and puts a unit's rows together in their order. `rows` has
/// no `starts` yet, and `unit_of_row` a unit for each row.
void group_rows(const Communicator& comm, const Ownership& units, const std::vector<Global>& unit_of_row,
                Rows& rows);

}  // namespace pairfuse
