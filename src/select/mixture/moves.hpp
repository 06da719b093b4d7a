#pragma once

#include <optional>
#include <vector>

#include "select/mixture/fitting.hpp"

/// Starts for new fits, made from a finished one.
namespace pairfuse::mixture {

/// Two components in place of one.
struct Split {
  std::size_t component = 0;
  double gain = 0;   ///< In twice the log-likelihood of that component's own units.
  double share = 0;  ///< Of the second.
  Parameters halves;
};

/// Collective. The best split of each component that has one, the greatest gain first. With `gainful_only`,
/// splits that plainly cannot pay for a component are not tried.
std::vector<Split> find_splits(const Data& data, const Units& units, const Fitted& fitted,
                               bool gainful_only = false);
std::size_t count_gainful(const std::vector<Split>& splits, double cost);
Parameters with_splits(const Parameters& parameters, std::span<const Split> splits);

struct Merge {
  std::size_t first = 0;
  std::size_t second = 0;
  double loss = 0;  ///< About what twice the log-likelihood loses.
};

/// Each component's cheapest merge, the least loss first.
std::vector<Merge> find_merges(const Data& data, const Fitted& fitted);
/// A merge whose component an earlier one has used is passed over.
Parameters with_merges(const Fitted& fitted, std::span<const Merge> merges);

/// The terms that differ from these in one respect.
std::vector<Terms> neighbouring_terms(const Data& data, const Parameters& parameters);
/// The most directions that unit effects may have.
std::size_t greatest_rank(const Data& data);
/// Collective. False if these terms add heavy tails or a variance per unit, and a score test finds no sign of
/// them. A fit would take dozens of steps to shrink such a term to nothing.
bool may_gain(const Data& data, const Units& units, const Fitted& fitted, const Terms& terms);
/// Collective. The fit's parameters under other terms, with a first value for each new one.
Parameters with_terms(const Data& data, const Units& units, const Fitted& fitted, const Terms& terms);
/// Collective. The fit's parameters with one more flat effect, if the units look evenly spread along any.
/// Its effects must have no tails or skew.
std::optional<Parameters> with_flat_effect(const Data& data, const Units& units, const Fitted& fitted);

}  // namespace pairfuse::mixture
