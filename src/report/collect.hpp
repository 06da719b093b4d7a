#pragma once

#include <type_traits>

#include "pairfuse/matrix.hpp"
#include "parallel/ownership.hpp"

namespace pairfuse::report {

/// Collective. A few rows that all ranks ask for alike, on all ranks. The rank that owns a row gives its
/// entries as `entry(local row, column)`.
template <class Entry>
Matrix collect(const Communicator& comm, const Ownership& owners, const std::vector<Global>& rows,
               std::size_t columns, Entry entry) {
  Matrix collected(rows.size(), columns);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    for (std::size_t column = 0; owners.owns(rows[k]) && column < columns; ++column)
      collected[k][column] = static_cast<double>(entry(owners.local(rows[k]), column));
  }
  comm.sum(collected.values());
  return collected;
}

/// Collective. The same for a matrix whose rows are spread over the ranks in rank order.
inline Matrix collect(const Communicator& comm, const Matrix& spread, const std::vector<Global>& rows,
                      std::size_t columns) {
  return collect(comm, Ownership(comm, spread.rows()), rows, columns,
                 [&](Local row, std::size_t column) { return spread[row][column]; });
}

/// Collective. The same for one value of any type per row, which its owner gives as `value_of(local row)`.
template <class ValueOf>
auto look_up(const Communicator& comm, const Ownership& owners, const std::vector<Global>& rows,
             const ValueOf& value_of) {
  std::vector<Global> distinct = rows;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  std::vector<std::decay_t<decltype(value_of(std::size_t()))>> found;
  for (const Global row : distinct) {
    if (owners.owns(row)) found.push_back(value_of(owners.local(row)));
  }
  found = comm.gather_all(found);
  decltype(found) values;
  values.reserve(rows.size());
  for (const Global row : rows)
    values.push_back(found[std::ranges::lower_bound(distinct, row) - distinct.begin()]);
  return values;
}

/// Collective. The same for a vector that is spread over the ranks in rank order.
template <class T>
std::vector<T> collect(const Communicator& comm, const std::vector<T>& spread,
                       const std::vector<Global>& rows) {
  return look_up(comm, Ownership(comm, spread.size()), rows, [&](std::size_t row) { return spread[row]; });
}

/// The positions of at most this many items, evenly spaced, with the first and the last.
inline std::vector<std::size_t> spaced(std::size_t items, std::size_t most) {
  std::vector<std::size_t> positions(std::min(items, most));
  for (std::size_t k = 1; k < positions.size(); ++k) positions[k] = k * (items - 1) / (positions.size() - 1);
  return positions;
}

}  // namespace pairfuse::report
