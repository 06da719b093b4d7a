#include "frame/measurements.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/buckets.hpp"
#include "frame/labels.hpp"
#include "frame/units.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

/// In fewer rows, whole measurements may well all differ, or count upwards.
constexpr Global kRowsForAPattern = 20;
/// A few records of a real table share their number.
constexpr double kLeastDistinctShare = 0.9;

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// As `id`, `CustomerID`, `id_store` and `zip_code` do.
bool says_identifier(const std::vector<std::string>& words) {
  if (words.empty()) return false;
  const bool is_place_code =
      is_among(words[0], {"zip", "postal"}) && (words.size() == 1 || words[1] == "code");
  return words[0] == "id" || is_place_code ||
         is_among(words.back(),
                  {"id", "identifier", "uid", "fips", "geoid", "objectid", "fid", "zipcode", "postcode"});
}

/// As `serial no` and `subject` may, but `atomic number` does not.
bool suggests_identifier(const std::vector<std::string>& words) {
  if (words.empty()) return false;
  return is_among(words.back(), {"no", "nr", "number", "code", "key"}) ||
         (words.size() == 1 &&
          is_among(words[0], {"index", "idx", "row", "record", "case", "serial", "subject", "patient",
                              "customer", "account", "sample", "station", "unit"}));
}

bool are_whole(const Communicator& comm, const std::vector<double>& values) {
  return comm.all(std::ranges::all_of(
      values, [](double value) { return value == std::floor(value) && std::abs(value) < 0x1p63; }));
}

/// 0, 1, 2, … or 1, 2, 3, … down the whole table. Ranks in another order are a measurement.
bool numbers_the_rows(const Communicator& comm, const Ownership& rows, const std::vector<double>& values) {
  const auto counts_from = [&](Global start) {
    return comm.all(std::ranges::all_of(values, [next = start + rows.first()](double value) mutable {
      return value == static_cast<double>(next++);
    }));
  };
  return counts_from(0) || counts_from(1);
}

/// The values alone never tell a random number from a whole measurement such as an income, so the name must.
bool is_identifier(const Frame& frame, const Ownership& rows, std::size_t column) {
  const Communicator& comm = frame.comm();
  const std::vector<double>& values = frame.numbers(column);
  const std::vector<std::string> words = words_of(frame.name(column));
  if (says_identifier(words)) return are_whole(comm, values);
  if (rows.total() < kRowsForAPattern) return false;
  if (numbers_the_rows(comm, rows, values)) return true;
  if (!suggests_identifier(words) || !are_whole(comm, values)) return false;
  std::vector<Global> ids(values.begin(), values.end());
  std::vector<Global> numbers;
  const Global distinct = UnitNames(comm, distinct_names(ids), numbers).units().total();
  return static_cast<double>(distinct) >= kLeastDistinctShare * static_cast<double>(rows.total());
}

std::string listed(const Frame& frame, const std::vector<std::size_t>& columns) {
  return quoted_list(take_rows(frame.header().names(), columns));
}

}  // namespace

std::vector<std::size_t> choose_measurements(const Frame& frame, const std::vector<std::size_t>& candidates,
                                             std::vector<std::string>& notes) {
  const Ownership rows(frame.comm(), frame.rows());
  std::vector<std::size_t> chosen;
  std::vector<std::size_t> identifiers;
  std::vector<std::size_t> others;
  for (const std::size_t column : candidates)
    (!frame.is_numeric(column)            ? others
     : is_identifier(frame, rows, column) ? identifiers
                                          : chosen)
        .push_back(column);
  // With nothing else to fit, the user can only mean these.
  if (chosen.empty()) chosen.swap(identifiers);
  if (chosen.empty()) {
    throw InputError(fmt::format("{}: no column of numbers is left to fit; name some with --columns",
                                 frame.header().source()));
  }
  notes.push_back(fmt::format("Using {} numeric column(s): {}. Choose others with --columns.", chosen.size(),
                              listed(frame, chosen)));
  if (!identifiers.empty()) {
    notes.push_back(
        fmt::format("Left out as identifiers, not measurements: {}. --unit names the units by one.",
                    listed(frame, identifiers)));
  }
  std::erase_if(others, [&](std::size_t column) { return frame.name(column).empty(); });
  if (!others.empty())
    notes.push_back(fmt::format("Left out, as they are not numbers: {}.", listed(frame, others)));
  return chosen;
}

}  // namespace pairfuse
