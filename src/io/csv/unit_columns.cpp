#include "io/csv/unit_columns.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/names.hpp"
#include "base/vectors.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/covariates.hpp"
#include "io/csv/matrices.hpp"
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

/// Each unit's value. A row that differs from its unit's first is refused.
template <class T>
std::vector<T> per_unit(const Table& table, std::size_t column, const RowUnits& units, std::vector<T> of_row,
                        std::string_view cause) {
  const Ownership& ownership = units.names.units();
  const Route route(table.comm(), ownership, units.of_row);
  const std::vector<Global> arrived = route.forward(units.of_row);
  of_row = route.forward(std::move(of_row));
  std::vector<T> values(ownership.owned());
  for (std::size_t row = arrived.size(); row-- > 0;) values[ownership.local(arrived[row])] = of_row[row];
  std::vector<std::uint8_t> differs(arrived.size());
  for (std::size_t row = 0; row < arrived.size(); ++row)
    differs[row] = values[ownership.local(arrived[row])] != of_row[row] ? 1 : 0;
  differs = route.backward(std::move(differs));
  table.comm().together([&] {
    for (std::size_t row = 0; row < differs.size(); ++row) {
      if (differs[row] != 0) table.refuse(row, column, cause);
    }
  });
  return values;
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

Matrix read_membership(const Table& table, const std::vector<std::size_t>& columns, const RowUnits& units,
                       std::vector<std::string>& names, std::vector<std::string>& base_levels) {
  constexpr std::string_view kCause =
      "an earlier row of this unit has another value, but --membership is for what is constant within a unit";
  std::vector<std::vector<double>> terms;
  for (const std::size_t column : columns) {
    require_filled(table, column, "--membership needs it");
    if (is_numeric(table, column)) {
      names.push_back(table.names()[column]);
      terms.push_back(per_unit(table, column, units, read_numbers(table, {column})[0], kCause));
      continue;
    }
    const Dummies dummies = read_dummies(table, column, base_levels);
    const std::vector<Local> dummy = per_unit(table, column, units, dummies.of_row, kCause);
    names.insert(names.end(), dummies.names.begin(), dummies.names.end());
    for (Local k = 0; k < dummies.names.size(); ++k) {
      std::ranges::transform(dummy, std::back_inserter(terms.emplace_back()),
                             [&](Local d) { return d == k; });
    }
  }
  Matrix values(units.names.units().owned(), terms.size());
  for (std::size_t k = 0; k < terms.size(); ++k) set_columns(values, {{k, terms[k].data()}});
  return values;
}

Matrix read_totals(const Table& table, std::size_t column, const RowUnits& units,
                   std::vector<std::string>& notes) {
  require_filled(table, column, "--min-total needs it");
  const Communicator& comm = table.comm();
  const Ownership& ownership = units.names.units();
  const Route route(comm, ownership, units.of_row);
  const std::vector<Global> arrived = route.forward(units.of_row);
  const std::vector<double> values = route.forward(read_numbers(table, {column})[0]);
  std::vector<double> last(ownership.owned());
  std::vector<double> sums(ownership.owned());
  for (std::size_t row = 0; row < arrived.size(); ++row)
    sums[ownership.local(arrived[row])] += last[ownership.local(arrived[row])] = values[row];
  bool varies = false;
  for (std::size_t row = 0; row < arrived.size(); ++row)
    varies |= last[ownership.local(arrived[row])] != values[row];
  varies = comm.any(varies);
  if (comm.count(arrived.size()) > ownership.total()) {
    notes.push_back(
        fmt::format(varies ? fmt::runtime("For --min-total, {} is added up over each unit's rows.")
                           : fmt::runtime("For --min-total, {} counts once per unit, as its rows agree."),
                    in_quotes(table.names()[column])));
  }
  return {ownership.owned(), 1, varies ? sums : last};
}

std::vector<Global> read_groups(const Table& table, std::size_t column, const RowUnits& units) {
  require_named(table, column, "group");
  DistinctCells labels = distinct_cells(table.cells(column));
  std::vector<Global> numbers;
  const UnitNames group_names(table.comm(), std::move(labels.names), numbers);
  return per_unit(table, column, units, take_rows(numbers, labels.of_row),
                  "an earlier row puts this unit in another group");
}

}  // namespace pairfuse
