#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "parallel/ownership.hpp"

namespace pairfuse {

/// The name of a unit of this rank.
using UnitName = std::function<std::string(std::size_t)>;

/// Collective. `value_of` each of the `wanted` items, which all ranks ask for alike. An item's owner
/// calls it with the item's position on that rank.
template <class ValueOf>
auto look_up(const Communicator& comm, const Ownership& items, const std::vector<Global>& wanted,
             ValueOf value_of) {
  std::vector<Global> distinct = wanted;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  std::vector<std::decay_t<decltype(value_of(std::size_t()))>> found;
  for (const Global item : distinct) {
    if (items.owns(item)) found.push_back(value_of(items.local(item)));
  }
  found = comm.gather_all(found);
  decltype(found) values;
  values.reserve(wanted.size());
  for (const Global item : wanted)
    values.push_back(found[std::ranges::lower_bound(distinct, item) - distinct.begin()]);
  return values;
}

}  // namespace pairfuse
