#include "frame/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/cells.hpp"
#include "base/names.hpp"
#include "base/numbering.hpp"
#include "base/rows.hpp"
#include "parallel/route.hpp"
#include "parallel/send_units.hpp"

namespace pairfuse {
namespace {

Route route_by_hash(const Communicator& comm, const Texts& names) {
  std::vector<int> ranks(names.size());
  for (std::size_t k = 0; comm.size() > 1 && k < names.size(); ++k) {
    ranks[k] =
        static_cast<int>(static_cast<std::uint32_t>(std::hash<std::string_view>()(names[k])) % comm.size());
  }
  return {comm, ranks};
}

/// Marks where each of the numbers 0, 1, … first appears.
std::vector<std::uint8_t> first_appearances(const std::vector<Local>& numbers) {
  std::vector<std::uint8_t> is_first(numbers.size());
  for (std::size_t k = 0, next = 0; k < numbers.size(); next += is_first[k++])
    is_first[k] = numbers[k] == next ? 1 : 0;
  return is_first;
}

/// R writes the id 100000 as 1e+05, NumPy as 1.0e+05 and pandas, at times, as 100000.0. Other names stay as
/// they are.
std::string as_integer(std::string_view name) {
  const std::optional<double> number =
      name.find_first_of(".+") == std::string::npos ? std::nullopt : plain_number(name);
  return number && *number == std::floor(*number) && std::abs(*number) < 1e15 ? fmt::format("{:.0f}", *number)
                                                                              : std::string(name);
}

}  // namespace

UnitNames::UnitNames(const Communicator& comm, Texts names, std::vector<Global>& numbers)
    : comm_(comm), units_(comm, 0), are_numbers_(false) {
  // Names arrive in rank order, so the first to arrive is the first in the input.
  const Route route = route_by_hash(comm, names);
  const std::vector<Local> entries = directory_.add(route.forward(names));
  const std::vector<std::uint8_t> is_first = route.backward(first_appearances(entries));

  const Ownership firsts(comm, std::ranges::count(is_first, 1));
  std::vector<Local> first_names;
  first_names.reserve(firsts.owned());
  numbers.assign(names.size(), kUnknown);
  for (Local k = 0; k < names.size(); ++k) {
    if (is_first[k] == 0) continue;
    numbers[k] = firsts.global(first_names.size());
    first_names.push_back(k);
  }
  units_ = Ownership::even(comm, firsts.total());
  if (first_names.size() < names.size()) names = names.take(first_names);
  names_ = Route(comm, units_, take_rows(numbers, first_names)).forward(std::move(names));

  directory_units_.assign(directory_.size(), kUnknown);
  numbers = route.forward(std::move(numbers));
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    Global& unit = directory_units_[entries[k]];
    numbers[k] = unit = std::max(unit, numbers[k]);
  }
  numbers = route.backward(std::move(numbers));
}

std::vector<Global> UnitNames::find(Texts names) const {
  std::vector<Global> found;
  found.reserve(names.size());
  if (are_numbers_) {
    for (std::size_t k = 0; k < names.size(); ++k) {
      Global number = kUnknown;
      const bool whole = std::from_chars(names[k].begin(), names[k].end(), number).ptr == names[k].end();
      found.push_back(whole && number >= 0 && number < units_.total() ? number : kUnknown);
    }
    return found;
  }
  const Route route = route_by_hash(comm_, names);
  for (const Local entry : directory_.find(route.forward(std::move(names))))
    found.push_back(entry == kNoLocal ? kUnknown : directory_units_[entry]);
  return route.backward(std::move(found));
}

std::vector<Global> UnitNames::find_ids(const Texts& ids) const {
  std::vector<Global> units = find(ids);
  Texts integers;
  for (std::size_t k = 0; k < units.size(); ++k) {
    if (units[k] == kUnknown) integers.push_back(as_integer(ids[k]));
  }
  const std::vector<Global> others = find(std::move(integers));
  auto other = others.begin();
  for (Global& unit : units) unit = unit == kUnknown ? *other++ : unit;
  return units;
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

Texts as_texts(const std::vector<Global>& ids) {
  Texts names;
  for (const Global id : ids) {
    const fmt::format_int digits(id);
    names.push_back({digits.data(), digits.size()});
  }
  return names;
}

Texts distinct_names(std::vector<Global>& ids) {
  Numbering numbering;
  for (Global& id : ids) id = numbering(id);
  return as_texts(numbering.keys());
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
