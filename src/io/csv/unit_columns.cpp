#include "io/csv/unit_columns.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/vectors.hpp"
#include "io/csv/columns.hpp"
#include "io/limits.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

/// A ':' or '\' within a part is escaped, so that different keys never give one name.
std::string composite_name(const Table& table, const std::vector<std::size_t>& key, std::size_t row) {
  std::string name;
  for (const std::size_t column : key) {
    if (column != key.front()) name += ':';
    for (const char letter : table.cells(column)[row]) {
      if (letter == ':' || letter == '\\') name += '\\';
      name += letter;
    }
  }
  return name;
}

}  // namespace

void require_named(const Table& table, std::size_t column, std::string_view what) {
  table.comm().together([&] {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const std::size_t length = table.cells(column)[row].size();
      if (length == 0) table.refuse(row, column, fmt::format("the {} has no name", what));
      if (length > kLongestName)
        table.refuse(row, column,
                     fmt::format("the {}'s name is over the limit of {} bytes", what, kLongestName));
    }
  });
}

RowUnits find_units(const Table& table, const std::vector<std::size_t>& key, const std::vector<Local>* rows) {
  const Communicator& comm = table.comm();
  const std::size_t count = rows != nullptr ? rows->size() : table.rows();
  const Ownership lines(comm, table.rows());
  if (key.empty() && comm.all(count == table.rows())) {
    std::vector<Global> of_row(count);
    std::iota(of_row.begin(), of_row.end(), lines.first());
    return {UnitNames(comm, count), std::move(of_row), false};
  }
  for (const std::size_t column : key) require_named(table, column, "unit");
  const bool as_they_stand = key.size() == 1 && count == table.rows();
  Texts names;
  for (std::size_t k = 0; !as_they_stand && k < count; ++k) {
    const std::size_t row = rows != nullptr ? (*rows)[k] : k;
    if (key.size() == 1) {
      names.push_back(table.cells(key[0])[row]);
    } else {
      names.push_back(key.empty() ? std::to_string(lines.global(row)) : composite_name(table, key, row));
    }
  }
  DistinctCells labels = distinct_cells(as_they_stand ? table.cells(key[0]) : names);
  std::vector<Global> numbers;
  UnitNames units(comm, std::move(labels.names), numbers);
  return {std::move(units), take_rows(numbers, labels.of_row), true};
}

Matrix read_coordinates(const Table& table, const std::vector<std::size_t>& columns, const RowUnits& units) {
  for (const std::size_t column : columns)
    require_filled(table, column, "the graph needs every unit's coordinates");
  const Ownership& ownership = units.names.units();
  const Route route(table.comm(), ownership, units.of_row);
  const std::vector<Global> arrived = route.forward(units.of_row);
  const std::vector<std::vector<double>> numbers = read_numbers(table, columns);
  Matrix means(ownership.owned(), columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const std::vector<double> values = route.forward(numbers[k]);
    std::vector<double> seen(ownership.owned());
    for (std::size_t row = 0; row < arrived.size(); ++row) {
      // A running mean is exact where the value never changes.
      const Local unit = ownership.local(arrived[row]);
      means[unit][k] += (values[row] - means[unit][k]) / ++seen[unit];
    }
  }
  return means;
}

std::vector<Global> read_groups(const Table& table, std::size_t column, const RowUnits& units) {
  require_named(table, column, "group");
  DistinctCells labels = distinct_cells(table.cells(column));
  std::vector<Global> numbers;
  const UnitNames group_names(table.comm(), std::move(labels.names), numbers);
  const Ownership& ownership = units.names.units();
  const Route route(table.comm(), ownership, units.of_row);
  const std::vector<Global> arrived = route.forward(units.of_row);
  const std::vector<Global> group_of_row = route.forward(take_rows(numbers, labels.of_row));

  std::vector<Global> groups(ownership.owned(), -1);
  std::vector<std::uint8_t> differs(arrived.size());
  for (std::size_t row = 0; row < arrived.size(); ++row) {
    Global& group = groups[ownership.local(arrived[row])];
    if (group < 0) group = group_of_row[row];
    differs[row] = group != group_of_row[row] ? 1 : 0;
  }
  differs = route.backward(std::move(differs));
  table.comm().together([&] {
    for (std::size_t row = 0; row < differs.size(); ++row) {
      if (differs[row] != 0) table.refuse(row, column, "an earlier row puts this unit in another group");
    }
  });
  return groups;
}

}  // namespace pairfuse
