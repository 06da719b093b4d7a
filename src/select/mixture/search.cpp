#include "select/mixture/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "select/mixture/modes.hpp"
#include "select/mixture/moves.hpp"

namespace pairfuse::mixture {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Fits are compared to this share of a component's cost, and somewhat less closely if they are large. A
/// rung, which is only a start, gets the rough multiple of that, and the estimates get the tight one.
constexpr double kTolerance = 0.003;
constexpr double kRough = 40;
constexpr double kTight = 0.01;
/// A fit that is still climbing after this many rounds is on a ridge, where the criterion hardly changes.
constexpr int kMostRounds = 4;
/// A gain of fewer tolerances is the same optimum again.
constexpr double kLeastGain = 10;
/// A change of terms that lost this many components' cost is not tried again within a third of that size.
constexpr double kDecisive = 3;
/// A merge is not fitted if its estimated loss is this many components' cost.
constexpr double kHopelessMerge = 30;
/// One split may gain nothing where the next gains much, so the ladder goes on this far without a gain.
constexpr int kMostMisses = 2;
/// Rungs are dear under unit effects. They are fitted up to this size, or twice that of a mixture near the
/// best.
constexpr std::size_t kSmallRung = 8;
/// The shares of its components that may be spare in a mixture that is near the best, and in one worth
/// merging.
constexpr double kNear = 0.125;
constexpr double kHopeful = 0.5;
/// What a uniform effect gains on a normal one, per unit that is measured exactly: log(πe / 6).
constexpr double kFlatGain = 0.353;
/// No change of terms makes up for a merge that loses more than this for each unit of two average components.
constexpr double kMostRegained = 0.5;

std::size_t count_gainful(const std::vector<Split>& splits, double cost) {
  return std::ranges::count_if(splits, [&](const Split& split) { return split.gain > cost; });
}

}  // namespace

Search::Search(const Data& data, const Units& units, const Goal& goal)
    : data_(data), units_(units), goal_(goal), cost_(goal.strictness * parameter_cost(units.total)) {}

double Search::tolerance(std::size_t size) const {
  return kTolerance * cost_ * component_parameters(data_, {}) * std::sqrt(static_cast<double>(size));
}

/// Clusters that end up too small lose their components, and the rest are fitted again.
Model Search::fit_from(Parameters start, Precision precision, double bar) const {
  while (true) {
    const double multiple = precision == Precision::rough   ? kRough
                            : precision == Precision::tight ? kTight
                                                            : 1;
    const Stopping stopping{multiple * tolerance(start.components()), bar,
                            precision == Precision::tight ? 2 * kMostRounds : kMostRounds, false,
                            precision == Precision::fair ? criterion_of(centre_of_search()) : kInfinity};
    Model model{fit(data_, {data_, units_}, std::move(start), cost_, stopping), {}};
    const std::size_t size = model.parameters.components();
    model.clusters.resize(size);
    std::iota(model.clusters.begin(), model.clusters.end(), 0);
    if (!model.has_converged || size == 1) return model;
    if (!goal_.clusters && precision != Precision::rough) model.clusters = find_modes(data_, model, cost_);
    std::vector<double> sizes(model.count());
    for (std::size_t k = 0; k < size; ++k) sizes[model.clusters[k]] += model.assignment.sizes[k];
    // The small ones may reach the least size together, so only the smallest go at a time.
    const double least = std::ranges::min(sizes);
    if (least >= (precision != Precision::rough ? goal_.least_size : 1)) return model;
    std::vector<std::size_t> kept;
    for (std::size_t k = 0; k < size; ++k) {
      if (sizes[model.clusters[k]] > least) kept.push_back(k);
    }
    if (kept.empty()) kept.resize(size - 1), std::iota(kept.begin(), kept.end(), 0);
    start = model.parameters.with_components(kept);
  }
}

/// True if it is the new best of its size.
bool Search::keep(Model model) {
  if (!model.has_converged) return false;
  const std::size_t size = model.parameters.components();
  const Terms terms = model.parameters.terms();
  double& listed = table_.try_emplace({model.count(), size, terms}, kInfinity).first->second;
  listed = std::min(listed, model.criterion);
  const double before = criterion_of(size);
  if (model.criterion > before - tolerance(size)) return false;
  if (model.criterion < before - kLeastGain * tolerance(size)) {
    expanded_.erase(size);
    // Other terms deserve another try from a better partition.
    if (!tried_terms_.contains({size, terms}) || terms == by_size_.at(size).parameters.terms())
      std::erase_if(tried_terms_, [&](const auto& tried) { return tried.first == size; });
  }
  by_size_.insert_or_assign(size, std::move(model));
  return true;
}

bool Search::offer(Parameters start) {
  const double bar = criterion_of(start.components());
  return keep(fit_from(std::move(start), Precision::fair, bar));
}

double Search::criterion_of(std::size_t size) const {
  const auto found = by_size_.find(size);
  return found == by_size_.end() ? kInfinity : found->second.criterion;
}

const Model* Search::best() const {
  const auto found = by_size_.find(centre_of_search());
  return found == by_size_.end() ? nullptr : &found->second;
}

std::size_t Search::centre_of_search() const {
  if (goal_.clusters || by_size_.empty()) return goal_.clusters.value_or(1);
  return std::ranges::min_element(by_size_, {}, [](const auto& entry) { return entry.second.criterion; })
      ->first;
}

/// The criterion with which a mixture of this size would beat the best, if this share of its components were
/// spare.
double Search::hope_for(std::size_t size, double spare) const {
  return criterion_of(centre_of_search()) +
         spare * static_cast<double>(size) * component_parameters(data_, {}) * cost_;
}

void Search::try_terms(std::size_t size) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Terms& terms : neighbouring_terms(data_, by_size_.at(size).parameters)) {
      tried_terms_.insert({size, by_size_.at(size).parameters.terms()});
      if (!tried_terms_.insert({size, terms}).second) continue;
      const double before = criterion_of(size);
      Verdict& last = verdicts_[{by_size_.at(size).parameters.terms(), terms}];
      if (last.loss > kDecisive * cost_ * component_parameters(data_, terms) &&
          3 * std::max(size, last.size) <= 4 * std::min(size, last.size))
        continue;
      if (!may_gain(data_, units_, by_size_.at(size), terms)) continue;
      Model model = fit_from(with_terms(data_, units_, by_size_.at(size), terms), Precision::fair, before);
      last = {size, model.criterion - before};
      keep(std::move(model));
      if (criterion_of(size) < before) {
        has_changed = true;
        break;
      }
    }
  }
}

void Search::try_splits(std::size_t size, bool gainful_only) {
  const Parameters parameters = by_size_.at(size).parameters;
  const std::vector<Split> splits = find_splits(data_, units_, by_size_.at(size), gainful_only);
  std::size_t gainful = count_gainful(splits, cost_ * component_parameters(data_, parameters.terms()));
  if (splits.empty() || (gainful_only && gainful == 0)) return;
  if (goal_.clusters) gainful = std::min(gainful, *goal_.clusters - std::min(size, *goal_.clusters));
  if (gainful > 1) offer(with_splits(parameters, std::span(splits).first(gainful)));
  offer(with_splits(parameters, std::span(splits).first(1)));
}

/// With `many`, all merges that cost less than they save are made at once.
void Search::try_merges(std::size_t size, bool many) {
  const Model& model = by_size_.at(size);
  const std::vector<Merge> merges = find_merges(data_, model);
  if (merges.empty()) return;
  const double cost = cost_ * component_parameters(data_, model.parameters.terms());
  const std::size_t gainful =
      goal_.clusters ? size - std::min(size, *goal_.clusters)
                     : std::ranges::count_if(merges, [&](const Merge& merge) { return merge.loss < cost; });
  offer(with_merges(model,
                    std::span(merges).first(many ? std::clamp<std::size_t>(gainful, 1, merges.size()) : 1)));
}

/// Unit effects take up the differences between groups, and hide them from a split. The ladder therefore
/// splits a mixture without them, all components at once, for as long as that gains, and offers each rung.
void Search::climb_ladder(std::size_t first) {
  Terms plain;
  plain.overdispersion =
      data_.density->traits().are_shares || by_size_.at(first).parameters.terms().overdispersion;
  Model rung = fit_from(with_terms(data_, units_, by_size_.at(first), plain), Precision::rough, kInfinity);
  for (int misses = 0; misses < (follows_pilot_ ? 1 : kMostMisses) && rung.has_converged;) {
    const std::size_t size = rung.parameters.components();
    if (goal_.clusters && size > *goal_.clusters) break;
    const std::vector<Split> splits = find_splits(data_, units_, rung);
    if (splits.empty()) break;
    // Half the cost, since the other components' units and the noise gain as well.
    const std::size_t gainful = count_gainful(splits, cost_ * component_parameters(data_, plain) / 2);
    Model next =
        fit_from(with_splits(rung.parameters, std::span(splits).first(std::max<std::size_t>(gainful, 1))),
                 Precision::rough, kInfinity);
    misses += next.criterion < rung.criterion - kRough * tolerance(1) && next.parameters.components() > size
                  ? 0
                  : 1;
    if ((rung = std::move(next)).has_converged && !(follows_pilot_ && misses > 0)) offer_rung(rung);
  }
}

/// Where splits stop gaining this far below the clusters asked for, no mixture keeps that many apart.
bool Search::is_far_below_goal(std::size_t size) const {
  return goal_.clusters.value_or(0) > 2 * std::max(size, kSmallRung);
}

void Search::offer_rung(const Model& rung) {
  const std::size_t size = rung.parameters.components();
  if (is_far_below_goal(size)) return;
  const Model* leader = best();
  // Effects that are not normal may have stood in for the groups.
  Terms full =
      (leader != nullptr ? *leader : by_size_.rbegin()->second).parameters.terms().with_normal_effects();
  full.dispersion_per_group &= size > 1;
  const Terms with_level = full.with_effects(Effects::level, 1);
  std::set<Terms> all{full.with_effects(Effects::none, 0)};
  std::size_t largest = kSmallRung;
  for (const auto& [near, model] : by_size_) {
    if (near < size && model.criterion <= hope_for(near, kNear)) largest = std::max(largest, 2 * near);
  }
  if (size <= largest && full.effects != Effects::none)
    all.insert({full, data_.has_intercept ? with_level : full});
  for (const Terms& terms : all) {
    const double bar = std::min(criterion_of(size), size <= 2 ? kInfinity : hope_for(size, kHopeful));
    keep(fit_from(with_terms(data_, units_, rung, terms), Precision::fair, bar));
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
    const double most_gain = kFlatGain * units_.total * static_cast<double>(terms.rank - terms.flat);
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
      if (*size > kSmallRung && *size == centre_of_search()) try_merges(*size, true);
      if (*size <= centre_of_search() || criterion_of(*size) < hope_for(1, 1)) try_splits(*size, false);
    }
  } while (try_flat_effects());
}

void Search::explore() {
  if (!offer(data_.start())) return;
  try_terms(1);
  if (goal_.clusters == 1) return;
  climb_ladder(1);
  descend();
  if (goal_.clusters) reach(*goal_.clusters);
  settle();
}

void Search::explore_after(const Search& pilot) {
  const Model* lead = pilot.best();
  if (lead == nullptr || lead->count() == 1) return explore();
  follows_pilot_ = true;
  verdicts_ = pilot.verdicts_;
  for (const auto& [size, model] : std::views::reverse(pilot.by_size_)) {
    if (size > lead->parameters.components()) continue;
    offer(model.parameters);
    if (model.criterion <= pilot.hope_for(1, kDecisive)) continue;
    expanded_.insert(size);
    tried_flat_[size] = criterion_of(size);
  }
  if (!by_size_.contains(1)) return explore();
  add_missing_groups();
  try_terms(centre_of_search());
  climb_ladder(centre_of_search());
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
  if (!merges.empty() && merges[0].loss < kHopelessMerge * cost_ * component_parameters(data_, start.terms()))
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

void Search::polish() {
  const Model* leader = best();
  if (leader == nullptr || leader->criterion == polished_) return;
  Model model = fit_from(leader->parameters, Precision::tight, kInfinity);
  const std::size_t size = leader->parameters.components();
  if (!model.has_converged || model.parameters.components() != size) return;
  table_.erase({leader->count(), size, leader->parameters.terms()});
  model.criterion = std::min(model.criterion, leader->criterion);
  table_[{model.count(), size, model.parameters.terms()}] = model.criterion;
  by_size_.insert_or_assign(size, std::move(model));
}

}  // namespace pairfuse::mixture
