#include <algorithm>

#include "base/special.hpp"
#include "select/mixture/moves.hpp"
#include "select/mixture/search.hpp"

// The part of Search that says which moves are tried, and in what order.
namespace pairfuse::mixture {
namespace {

/// A merge is not fitted if its estimated loss is this many components' cost.
constexpr double kHopelessMerge = 30;
/// One split may gain nothing where the next gains much, so splitting goes on this far without a gain.
constexpr int kMostMisses = 2;
/// Unit effects make a fit dear. Mixtures get them up to this size, or twice that of a mixture near the best.
constexpr std::size_t kSmallMixture = 8;
/// The shares of its components that may be spare in a mixture that is near the best, and in one worth
/// merging.
constexpr double kNear = 0.125;
constexpr double kHopeful = 0.5;
/// No change of terms makes up for a merge that loses more than this for each unit of two average components.
constexpr double kMostRegained = 0.5;

}  // namespace

/// Unit effects take up the differences between groups, and hide them from a split. So a mixture without
/// them is split, all components at once, for as long as that gains, and each is offered with the best terms.
void Search::split_without_effects(std::size_t first) {
  Terms plain;
  plain.overdispersion =
      data_.density->traits().are_shares || by_size_.at(first).parameters.terms().overdispersion;
  Model simple = fit_from(with_terms(data_, units_, by_size_.at(first), plain), Precision::rough, kInfinity);
  for (int misses = 0; misses < (follows_pilot_ ? 1 : kMostMisses) && simple.has_converged;) {
    const std::size_t size = simple.parameters.components();
    if (goal_.clusters && size > *goal_.clusters) break;
    const std::vector<Split> splits = find_splits(data_, units_, simple);
    if (splits.empty()) break;
    // Half the cost, since the other components' units and the noise gain as well.
    const std::size_t gainful = count_gainful(splits, component_cost(plain) / 2);
    Model next =
        fit_from(with_splits(simple.parameters, std::span(splits).first(std::max<std::size_t>(gainful, 1))),
                 Precision::rough, kInfinity);
    misses += next.criterion < simple.criterion - tolerance(1, Precision::rough) &&
                      next.parameters.components() > size
                  ? 0
                  : 1;
    if ((simple = std::move(next)).has_converged && !(follows_pilot_ && misses > 0))
      offer_with_best_terms(simple);
  }
}

/// Where splits stop gaining this far below the clusters asked for, no mixture keeps that many apart.
bool Search::is_far_below_goal(std::size_t size) const {
  return goal_.clusters.value_or(0) > 2 * std::max(size, kSmallMixture);
}

void Search::offer_with_best_terms(const Model& simple) {
  const std::size_t size = simple.parameters.components();
  if (is_far_below_goal(size)) return;
  const Model* leader = best();
  // Effects that are not normal may have stood in for the groups.
  Terms full =
      (leader != nullptr ? *leader : by_size_.rbegin()->second).parameters.terms().with_normal_effects();
  full.dispersion_per_group &= size > 1;
  const Terms with_level = full.with_effects(Effects::level, 1);
  std::set<Terms> all{full.with_effects(Effects::none, 0)};
  std::size_t largest = kSmallMixture;
  for (const auto& [near, model] : by_size_) {
    if (near < size && model.criterion <= hope_for(near, kNear)) largest = std::max(largest, 2 * near);
  }
  if (size <= largest && full.effects != Effects::none)
    all.insert({full, data_.has_intercept ? with_level : full});
  for (const Terms& terms : all) {
    const double bar = std::min(criterion_of(size), size <= 2 ? kInfinity : hope_for(size, kHopeful));
    keep(fit_from(with_terms(data_, units_, simple, terms), Precision::fair, bar));
  }
}

/// Merges down from the mixtures that are too large, while they may yet win.
void Search::descend() {
  for (std::size_t size = by_size_.rbegin()->first; size > centre_of_search() + 1; --size) {
    if (criterion_of(size) < hope_for(size, kHopeful)) try_merges(size, true);
  }
}

/// Splits up to this size, if no merge has led there.
void Search::reach(std::size_t size) {
  while (!by_size_.contains(size)) {
    const std::size_t below = std::prev(by_size_.lower_bound(size))->first;
    if (is_far_below_goal(below)) return;
    try_splits(below, false);
    if (std::prev(by_size_.upper_bound(size))->first == below) return;
  }
}

/// Units that are spread evenly look like several groups to normal effects. So the smaller mixtures get flat
/// effects, where those could make up for what they lose. True if one gained.
bool Search::try_flat_effects() {
  const Model* leader = best();
  if (goal_.clusters || leader == nullptr) return false;
  for (const auto& [size, model] : by_size_) {
    if (size >= leader->count()) break;
    const Terms& terms = model.parameters.terms();
    const double most_gain = kUniformGain * units_.total * static_cast<double>(terms.rank - terms.flat);
    if (model.criterion - most_gain > leader->criterion ||
        std::exchange(tried_flat_[size], model.criterion) == model.criterion)
      continue;
    // A skewed effect has its centre at its mode, which is no start for a flat one.
    const Terms normal = terms.with_normal_effects();
    const std::optional<Parameters> start = with_flat_effect(
        data_, units_,
        terms.flat > 0 || terms == normal
            ? model
            : fit_from(with_terms(data_, units_, model, normal), Precision::rough, kInfinity));
    if (start && offer(*start)) return true;
  }
  return false;
}

/// Makes the splits of the best mixture that plainly gain, before terms are fitted in vain to stand in for
/// them. True if there were any.
bool Search::add_missing_groups() {
  const std::size_t first = centre_of_search();
  for (std::size_t size = 1; !goal_.clusters && size < centre_of_search();)
    try_splits(size = centre_of_search(), true);
  return centre_of_search() != first;
}

/// The best mixture, those next to it in size, and smaller ones within a component's cost of it.
std::optional<std::size_t> Search::next_to_expand() const {
  const std::size_t centre = centre_of_search();
  std::vector<std::size_t> sizes{centre};
  // A pilot has already looked beyond a component that hardly gains.
  if (!follows_pilot_ || criterion_of(centre + 1) <= hope_for(1, kHopeful)) sizes.push_back(centre + 1);
  if (goal_.clusters || criterion_of(centre - 1) < hope_for(1, kDecisive) + kMostRegained * 2 * units_.total /
                                                                                static_cast<double>(centre))
    sizes.push_back(centre - 1);
  for (const auto& [other, model] : by_size_) {
    if (!goal_.clusters && other < centre && model.criterion < hope_for(1, 1)) sizes.push_back(other);
  }
  const auto size = std::ranges::find_if(
      sizes, [&](std::size_t k) { return by_size_.contains(k) && !expanded_.contains(k); });
  return size == sizes.end() ? std::nullopt : std::optional(*size);
}

/// Tries every move from the mixtures near the best, until none gains.
void Search::settle() {
  do {
    while (const std::optional<std::size_t> size = next_to_expand()) {
      if (*size == centre_of_search() && add_missing_groups()) continue;
      try_terms(*size);
      expanded_.insert(*size);
      try_merges(*size, false);
      if (*size > kSmallMixture && *size == centre_of_search()) try_merges(*size, true);
      if (*size <= centre_of_search() || criterion_of(*size) < hope_for(1, 1)) try_splits(*size, false);
    }
  } while (try_flat_effects());
}

void Search::explore() {
  if (!offer(data_.start())) return;
  try_terms(1);
  if (goal_.clusters == 1) return;
  split_without_effects(1);
  descend();
  if (goal_.clusters) reach(*goal_.clusters);
  settle();
}

void Search::explore_after(const Search& pilot) {
  const Model* lead = pilot.best();
  if (lead == nullptr || lead->count() == 1) return explore();
  follows_pilot_ = true;
  verdicts_ = pilot.verdicts_;
  // The best comes first, so that the others need fewer digits.
  for (auto entry = pilot.by_size_.rbegin(); entry != pilot.by_size_.rend(); ++entry) {
    const auto& [size, model] = *entry;
    if (size > lead->parameters.components()) continue;
    offer(model.parameters);
    if (model.criterion <= pilot.hope_for(1, kDecisive)) continue;
    expanded_.insert(size);
    tried_flat_[size] = criterion_of(size);
  }
  if (!by_size_.contains(1)) return explore();
  add_missing_groups();
  try_terms(centre_of_search());
  split_without_effects(centre_of_search());
  descend();
  settle();
}

void Search::extend(const Parameters& start, bool may_move) {
  if (!keep(fit_from(start, Precision::tight, kInfinity))) return;
  polished_ = by_size_.begin()->second.criterion;
  if (goal_.clusters || !may_move) return;
  const std::size_t size = centre_of_search();
  try_splits(size, true);
  const std::vector<Merge> merges = find_merges(data_, by_size_.at(size));
  if (!merges.empty() && merges[0].loss < kHopelessMerge * component_cost(start.terms()))
    keep(fit_from(with_merges(by_size_.at(size), std::span(merges).first(1)), Precision::fair,
                  criterion_of(size)));
  if (centre_of_search() != size) settle();
}

void Search::challenge(const std::vector<Local>& labels, std::size_t count) {
  const Model* leader = best();
  if (leader == nullptr) return;
  Parameters start =
      fit_to_labels(data_, units_, labels, data_.start().with_components(std::vector<std::size_t>(count)));
  if (!(criterion_at(data_, units_, start, cost_) < leader->criterion - cost_)) return;
  offer(std::move(start));
  descend();
  settle();
}

}  // namespace pairfuse::mixture
