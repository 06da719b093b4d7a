#include "io/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/names.hpp"
#include "base/numbering.hpp"
#include "graph/layout.hpp"
#include "io/numbers.hpp"
#include "model/rows.hpp"
#include "parallel/route.hpp"

namespace pairfuse {
namespace {

Route route_by_hash(const Communicator& comm, const std::vector<std::string>& names) {
  std::vector<int> ranks(names.size());
  for (std::size_t k = 0; comm.size() > 1 && k < names.size(); ++k) {
    ranks[k] = static_cast<int>(std::hash<std::string>()(names[k]) % comm.size());
  }
  return {comm, ranks};
}

}  // namespace

UnitNames::UnitNames(const Communicator& comm, std::vector<std::string> names, std::vector<Global>& numbers)
    : comm_(comm), units_(comm, 0), are_numbers_(false) {
  // Names arrive in rank order, so the first to arrive is the first in the input.
  const Route route = route_by_hash(comm, names);
  std::vector<Global*> entries;
  std::vector<std::uint8_t> is_first;
  directory_.reserve(route.arrivals());
  for (std::string& name : route.forward(names)) {
    const auto [entry, is_new] = directory_.try_emplace(std::move(name), kUnknown);
    entries.push_back(&entry->second);
    is_first.push_back(is_new ? 1 : 0);
  }
  is_first = route.backward(std::move(is_first));

  const Ownership firsts(comm, std::ranges::count(is_first, 1));
  std::vector<Global> first_numbers;
  numbers.assign(names.size(), kUnknown);
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (is_first[k] == 0) continue;
    numbers[k] = first_numbers.emplace_back(firsts.global(names_.size()));
    names_.push_back(std::move(names[k]));
  }
  numbers = route.forward(std::move(numbers));
  for (std::size_t k = 0; k < numbers.size(); ++k)
    numbers[k] = *entries[k] = std::max(*entries[k], numbers[k]);
  numbers = route.backward(std::move(numbers));

  units_ = Ownership::even(comm, firsts.total());
  names_ = Route(comm, units_, first_numbers).forward(std::move(names_));
}

std::vector<Global> UnitNames::find(const std::vector<std::string>& names) const {
  std::vector<Global> found;
  if (are_numbers_) {
    for (const std::string& name : names) {
      Global number = kUnknown;
      const bool whole =
          std::from_chars(name.data(), name.data() + name.size(), number).ptr == name.data() + name.size();
      found.push_back(whole && number >= 0 && number < units_.total() ? number : kUnknown);
    }
    return found;
  }
  const Route route = route_by_hash(comm_, names);
  for (const std::string& name : route.forward(names)) {
    const auto entry = directory_.find(name);
    found.push_back(entry == directory_.end() ? kUnknown : entry->second);
  }
  return route.backward(std::move(found));
}

std::vector<std::string> UnitNames::names_of(const std::vector<Global>& units) const {
  std::vector<std::string> names;
  names.reserve(units.size());
  for (const Global unit : units) {
    names.push_back(comm_.broadcast(units_.owns(unit) ? name(units_.local(unit)) : "", units_.owner(unit)));
  }
  return names;
}

std::string UnitNames::diagnose(const std::string& unknown) const {
  const std::optional<double> number = plain_number(unknown);
  if (are_numbers_ && number == static_cast<double>(units_.total())) {
    return "the edges seem to count from 1, but without --unit the rows count from 0";
  }
  std::vector<std::string> causes;
  bool follows_a_name = false;
  bool has_zero = false;
  for (std::size_t unit = 0; unit < units_.owned() && causes.empty(); ++unit) {
    const std::string known = name(unit);
    const std::optional<double> known_number = plain_number(known);
    if (number && number == known_number) {
      causes.push_back(fmt::format(
          "the data has {}, and ids are text: one of the files lost leading zeros or gained decimals",
          in_quotes(known)));
    } else if (folded(known) == folded(unknown)) {
      causes.push_back(fmt::format("the data has {}, in another letter case", in_quotes(known)));
    }
    follows_a_name = follows_a_name || (number && known_number == *number - 1);
    has_zero = has_zero || known == "0";
  }
  causes = comm_.gather_all(causes);
  const bool one_too_many =
      comm_.any(follows_a_name) && comm_.any(has_zero) && number == static_cast<double>(units_.total());
  if (!causes.empty()) return causes[0];
  if (one_too_many) return "the edges seem to count from 1, but the data's ids count from 0";
  if (number == 0.0) return "the edges seem to count from 0, but the data's ids do not";
  return are_numbers_ ? fmt::format("without --unit, the units are the rows 0 to {}", units_.total() - 1)
                      : "";
}

std::vector<std::string> distinct_names(std::vector<Global>& ids) {
  Numbering numbering;
  for (Global& id : ids) id = numbering(id);
  std::vector<std::string> names;
  for (const Global id : numbering.keys()) names.push_back(std::to_string(id));
  return names;
}

void group_rows(const Communicator& comm, const Ownership& units, const std::vector<Global>& unit_of_row,
                Rows& rows) {
  std::vector<int> ranks(unit_of_row.size());
  std::ranges::transform(unit_of_row, ranks.begin(), [&](Global unit) { return units.owner(unit); });
  rows = send_units(comm, std::move(rows), ranks);
  const std::vector<Global> arrived = Route(comm, ranks).forward(unit_of_row);
  const Buckets by_unit(arrived.size(), units.owned(),
                        [&](std::size_t row) { return units.local(arrived[row]); });
  if (!std::ranges::is_sorted(arrived)) reorder_rows(rows, by_unit.order());
  rows.starts.assign(by_unit.starts().begin(), by_unit.starts().end());
}

}  // namespace pairfuse
