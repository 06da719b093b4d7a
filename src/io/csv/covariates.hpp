#pragma once

#include <string>
#include <vector>

#include "io/csv/table.hpp"

/// Text columns as numbers for a regression. All calls are collective, and no cell may be missing.
namespace pairfuse {

struct Dummies {
  std::vector<std::string> names;
  std::vector<Local> of_row;  ///< The dummy that is 1, or kNoLocal.
};

/// A dummy named column=level for each level but the first in sorted order. Yes and no make one 0/1 column.
/// The first level's name is added to `base_levels`.
Dummies read_dummies(const Table& table, std::size_t column, std::vector<std::string>& base_levels);

/// 1 where the cell is the event, and 0 where it is the one other label. With no event named, the labels must
/// be yes and no.
std::vector<double> read_events(const Table& table, std::size_t column, const std::string& event);

}  // namespace pairfuse
