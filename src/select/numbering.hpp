#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "parallel/communicator.hpp"

namespace pairfuse {

/// Collective. For labels below `count`, one per node, the number that each gets in the result, where
/// clusters come in the order of their first units. Labels that no node has come last.
inline std::vector<Local> in_order_of_first_units(const Communicator& comm, const std::vector<Local>& labels,
                                                  std::size_t count,
                                                  const std::vector<Global>& unit_of_node) {
  std::vector<double> negated_firsts(count, -std::numeric_limits<double>::infinity());
  for (std::size_t node = 0; node < labels.size(); ++node) {
    double& first = negated_firsts[labels[node]];
    first = std::max(first, -static_cast<double>(unit_of_node[node]));
  }
  comm.max(negated_firsts);
  std::vector<Local> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](Local label) { return negated_firsts[label]; });
  std::vector<Local> numbers(count);
  for (Local number = 0; number < count; ++number) numbers[order[number]] = number;
  return numbers;
}

}  // namespace pairfuse
