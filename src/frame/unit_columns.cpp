#include "frame/unit_columns.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/cells.hpp"
#include "base/names.hpp"
#include "frame/labels.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

/// A ':' or '\' within a part is escaped, so that different keys never give one name.
std::string composite_name(const Frame& frame, const std::vector<std::size_t>& key, std::size_t row) {
  std::string name;
  for (const std::size_t column : key) {
    if (column != key.front()) name += ':';
    for (const char letter : frame.texts(column)[row]) {
      if (letter == ':' || letter == '\\') name += '\\';
      name += letter;
    }
  }
  return name;
}

/// NA may be a unit's name, as it is Namibia's, but not where all the others are numbers.
void refuse_missing_number(const Frame& frame, std::size_t column) {
  if (!frame.comm().any(!frame.missing_rows(column).empty())) return;
  bool has_number = false;
  bool has_word = false;
  for (std::size_t row = 0; row < frame.rows() && !has_word; ++row) {
    if (!frame.is_missing(row, column))
      (plain_number(frame.texts(column)[row]) ? has_number : has_word) = true;
  }
  if (frame.comm().any(has_number) && !frame.comm().any(has_word))
    frame.require_filled(column, "every row needs the number of its unit");
}

/// Each unit's value. A row that differs from its unit's first is refused.
template <class T>
std::vector<T> per_unit(const Frame& frame, std::size_t column, const RowUnits& units, std::vector<T> of_row,
                        std::string_view cause) {
  const Ownership& ownership = units.names.units();
  const Route route(frame.comm(), ownership, units.of_row);
  const std::vector<Global> arrived = route.forward(units.of_row);
  of_row = route.forward(std::move(of_row));
  std::vector<T> values(ownership.owned());
  for (std::size_t row = arrived.size(); row-- > 0;) values[ownership.local(arrived[row])] = of_row[row];
  std::vector<std::uint8_t> differs(arrived.size());
  for (std::size_t row = 0; row < arrived.size(); ++row)
    differs[row] = values[ownership.local(arrived[row])] != of_row[row] ? 1 : 0;
  differs = route.backward(std::move(differs));
  frame.comm().together([&] {
    for (std::size_t row = 0; row < differs.size(); ++row) {
      if (differs[row] != 0) frame.refuse(row, column, cause);
    }
  });
  return values;
}

}  // namespace

RowUnits find_units(const Frame& frame, const std::vector<std::size_t>& key, const std::vector<Local>* rows) {
  const Communicator& comm = frame.comm();
  const std::size_t count = rows != nullptr ? rows->size() : frame.rows();
  const Ownership lines(comm, frame.rows());
  if (key.empty() && comm.all(count == frame.rows())) {
    std::vector<Global> of_row(count);
    std::iota(of_row.begin(), of_row.end(), lines.first());
    return {UnitNames(comm, count), std::move(of_row), false};
  }
  for (const std::size_t column : key) {
    require_named(frame, column, "unit");
    refuse_missing_number(frame, column);
  }
  const bool as_they_stand = key.size() == 1 && count == frame.rows();
  Texts names;
  for (std::size_t k = 0; !as_they_stand && k < count; ++k) {
    const std::size_t row = rows != nullptr ? (*rows)[k] : k;
    if (key.size() == 1) {
      names.push_back(frame.texts(key[0])[row]);
    } else {
      names.push_back(key.empty() ? std::to_string(lines.global(row)) : composite_name(frame, key, row));
    }
  }
  DistinctCells labels = distinct_cells(as_they_stand ? frame.texts(key[0]) : names);
  std::vector<Global> numbers;
  UnitNames units(comm, std::move(labels.names), numbers);
  return {std::move(units), take_rows(numbers, labels.of_row), true};
}

Matrix read_coordinates(const Frame& frame, const std::vector<std::size_t>& columns, const RowUnits& units,
                        bool on_sphere) {
  for (const std::size_t column : columns)
    frame.require_filled(column, "the graph needs every unit's coordinates");
  if (on_sphere) {
    frame.check(columns[0], frame.numbers(columns[0]), [](double degrees, std::size_t /*row*/) {
      return is_on_globe(degrees, 0) ? "" : "a longitude is from -360 to 360";
    });
    frame.check(columns[1], frame.numbers(columns[1]), [](double degrees, std::size_t /*row*/) {
      return is_on_globe(0, degrees) ? "" : "a latitude is from -90 to 90";
    });
  }
  const Ownership& ownership = units.names.units();
  const Route route(frame.comm(), ownership, units.of_row);
  const std::vector<Global> arrived = route.forward(units.of_row);
  constexpr double kFullTurn = 360;
  Matrix means(ownership.owned(), columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const std::vector<double> values = route.forward(frame.numbers(columns[k]));
    std::vector<double> seen(ownership.owned());
    for (std::size_t row = 0; row < arrived.size(); ++row) {
      // A running mean is exact where the value never changes.
      const Local unit = ownership.local(arrived[row]);
      double step = values[row] - means[unit][k];
      if (on_sphere && k == 0 && seen[unit] > 0) step = std::remainder(step, kFullTurn);
      means[unit][k] += step / ++seen[unit];
      if (on_sphere && k == 0) means[unit][k] = std::fmod(means[unit][k], kFullTurn);
    }
  }
  return means;
}

Matrix read_membership(const Frame& frame, const Terms& terms, const std::vector<std::size_t>& columns,
                       const RowUnits& units) {
  constexpr std::string_view kCause =
      "an earlier row of this unit has another value, but --membership is for what is constant within a unit";
  Matrix matrix(units.names.units().owned(), term_names(terms).size());
  auto column = columns.begin();
  std::size_t first = 0;
  for (const Term& term : terms) {
    std::vector<std::vector<double>> values;
    for (const Covariate& part : term.parts) {
      values.push_back(per_unit(frame, *column, units, part.values(frame, *column), kCause));
      ++column;
    }
    term.expand(values, matrix, first);
    first += term.width();
  }
  return matrix;
}

Matrix read_totals(const Frame& frame, std::size_t column, const RowUnits& units,
                   std::vector<std::string>& notes) {
  frame.require_filled(column, "--min-total needs it");
  const Communicator& comm = frame.comm();
  const Ownership& ownership = units.names.units();
  const Route route(comm, ownership, units.of_row);
  const std::vector<Global> arrived = route.forward(units.of_row);
  const std::vector<double> values = route.forward(frame.numbers(column));
  std::vector<double> last(ownership.owned());
  std::vector<double> sums(ownership.owned());
  for (std::size_t row = 0; row < arrived.size(); ++row)
    sums[ownership.local(arrived[row])] += last[ownership.local(arrived[row])] = values[row];
  bool varies = false;
  for (std::size_t row = 0; row < arrived.size(); ++row)
    varies |= last[ownership.local(arrived[row])] != values[row];
  varies = comm.any(varies);
  if (comm.count(arrived.size()) > ownership.total()) {
    notes.push_back(fmt::format(
        "For --min-total, {} {}.", in_quotes(frame.name(column)),
        varies ? "is added up over each unit's rows" : "counts once per unit, as its rows agree"));
  }
  return {ownership.owned(), 1, varies ? sums : last};
}

std::vector<Global> read_groups(const Frame& frame, std::size_t column, const RowUnits& units,
                                std::vector<std::string>* notes) {
  require_named(frame, column, "group");
  DistinctCells labels = distinct_cells(frame.texts(column));
  std::vector<Global> numbers;
  const UnitNames group_names(frame.comm(), std::move(labels.names), numbers);
  constexpr Global kMostNamed = 40;
  if (const Global count = group_names.units().total();
      notes != nullptr && count > 1 && count <= kMostNamed) {
    std::vector<Global> all(count);
    std::iota(all.begin(), all.end(), 0);
    notes->push_back(fmt::format("In their order, the clusters are these groups of {}: {}.",
                                 in_quotes(frame.name(column)), quoted_list(group_names.names_of(all))));
  }
  return per_unit(frame, column, units, take_rows(numbers, labels.of_row),
                  "an earlier row puts this unit in another group");
}

}  // namespace pairfuse
