#pragma once

#include <variant>

#include "base/buckets.hpp"
#include "frame/frame.hpp"
#include "support/problems.hpp"

namespace pairfuse::test {

using Numbers = std::vector<double>;
using Names = std::vector<std::string>;
using Cells = std::variant<Numbers, Names>;

/// This rank's run of the rows, as a binding would hand them over. An empty text is a missing one.
inline Frame frame_of(const Communicator& comm, const std::vector<std::pair<std::string, Cells>>& whole) {
  const Ownership rows =
      uneven_shares(comm, std::visit([](const auto& cells) { return cells.size(); }, whole[0].second));
  Names names;
  std::vector<Column> columns;
  for (const auto& [name, cells] : whole) {
    names.push_back(name);
    Column& column = columns.emplace_back();
    if (const auto* numbers = std::get_if<Numbers>(&cells)) {
      column.numbers = take_rows(*numbers, rows.ids());
      continue;
    }
    const Names texts = take_rows(std::get<Names>(cells), rows.ids());
    column.texts = Texts(texts);
    for (const std::string& text : texts) column.missing.push_back(text.empty());
  }
  return {comm, Header("data", names), std::move(columns), rows.owned()};
}

}  // namespace pairfuse::test
