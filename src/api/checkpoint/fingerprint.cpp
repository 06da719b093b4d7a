#include "api/checkpoint/fingerprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/random.hpp"
#include "base/rows.hpp"
#include "pairfuse/loss.hpp"
#include "pairfuse/option_table.hpp"

namespace pairfuse {
namespace {

/// A sum over the numbers, each mixed with its place in the whole table, so that any rank may add any part.
template <class T>
std::uint64_t hash_of(const Communicator& comm, const std::vector<T>& values) {
  constexpr std::uint64_t kOdd = 0xD1B54A32D192ED03;
  auto place = static_cast<std::uint64_t>(Ownership(comm, values.size()).first());
  std::uint64_t sum = 0;
  for (const T value : values) sum += scramble(std::bit_cast<std::uint64_t>(value) + ++place * kOdd);
  return comm.wrapping_sum(sum);
}

}  // namespace

std::string fingerprint(Options options) {
  std::string lines;
  const auto add = [&](std::string_view name, const auto& value) {
    std::string text = fmt::format("{}", value);
    std::ranges::replace(text, '\n', ' ');
    lines += fmt::format("--{} {}\n", name, text);
  };
  // Version 1 wrote the default path as its length.
  options.path = options.path.value_or(kDefaultFits);
  ColumnRoles roles;
  for (const Option& option : option_table(options, roles)) {
    if (option.in_fingerprint) add(option.name, value_text(option.value));
  }
  // A user's loss is known by a few of its values.
  for (int y = 0; y < 3; ++y)
    add(fmt::format("loss-at-{}", y),
        options.loss ? static_cast<float>(options.loss->value(y * y, -0.5)) : 0);
  return lines;
}

std::string fingerprint(const Communicator& comm, const Ownership& units, const Problem& problem,
                        bool latitude_first) {
  std::uint64_t hash = scramble(units.total());
  const auto add = [&](const auto& values) { hash = scramble(hash + hash_of(comm, values)); };
  for_each_field(
      problem.rows, [&](const Matrix& matrix) { add(matrix.values()); },
      [&](const std::vector<double>& column) {
        // Checkpoints from before there was a status keep their hash.
        if (&column != &problem.rows.status || comm.any(!column.empty())) add(column);
      });
  if (comm.any(problem.rows.y.rows() != units.owned())) {
    std::vector<std::size_t> lengths(units.owned());
    for (std::size_t unit = 0; unit < lengths.size(); ++unit)
      lengths[unit] = problem.rows.first(unit + 1) - problem.rows.first(unit);
    add(lengths);
  }
  std::vector<double> coordinates = problem.coordinates.values();
  for (std::size_t k = 0; latitude_first && k + 1 < coordinates.size(); k += 2)
    std::swap(coordinates[k], coordinates[k + 1]);
  add(coordinates);
  for (const Matrix* matrix : {&problem.membership, &problem.totals}) {
    if (comm.any(matrix->columns() > 0)) add(matrix->values());
  }
  if (problem.groups) add(*problem.groups);
  return fmt::format("data {:016x}\n", hash);
}

std::string fingerprint(const Layout& layout, bool with_weights) {
  const auto edge_at = layout.edges_between_units();
  std::uint64_t sum = 0;
  for (std::size_t k = 0; k < layout.graph().own_edges(); ++k) {
    const Edge edge = edge_at(k);
    sum += scramble(scramble(scramble(std::min(edge.from, edge.to)) + std::max(edge.from, edge.to)) +
                    (with_weights ? std::bit_cast<std::uint64_t>(edge.weight) : 0));
  }
  return fmt::format("edges {:016x}\n", layout.graph().comm().wrapping_sum(sum));
}

std::string first_difference(const std::string& saved, const std::string& now) {
  std::istringstream lines(now);
  for (std::string what, value; std::getline(lines, what, ' ') && std::getline(lines, value);) {
    const std::size_t line = fmt::format("\n{}", saved).find(fmt::format("\n{} ", what));
    if (line == std::string::npos) continue;
    const std::size_t start = line + what.size() + 1;
    const std::string before = saved.substr(start, saved.find('\n', start) - start);
    if (before == value) continue;
    if (!what.starts_with("--")) return fmt::format("the {} have changed since it was written", what);
    return fmt::format("{} was {} when it was written, and is now {}", what,
                       before.empty() ? "not given" : before, value.empty() ? "not given" : value);
  }
  return "";
}

}  // namespace pairfuse
