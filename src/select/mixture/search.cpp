#include "select/mixture/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "select/mixture/modes.hpp"
#include "select/mixture/moves.hpp"

namespace pairfuse::mixture {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Tolerances on the criterion: for a rung, which is only a start; for a comparison; and for the estimates.
constexpr double kRough = 2;
constexpr double kFair = 0.05;
constexpr double kTight = 1e-5;
/// A smaller gain is the same optimum again.
constexpr double kLeastGain = 0.5;
/// One split may gain nothing where the next gains much, so the ladder goes on this far without a gain.
constexpr int kMostMisses = 2;
/// Under unit effects, rungs are fitted up to this many components, or this many times the best number.
constexpr std::size_t kSmallRung = 8;
constexpr std::size_t kRungFactor = 4;

std::size_t count_gainful(const std::vector<Split>& splits, double cost) {
  return std::ranges::count_if(splits, [&](const Split& split) { return split.gain > cost; });
}

}  // namespace

Search::Search(const Data& data, const Units& units, const Goal& goal)
    : data_(data), units_(units), goal_(goal), cost_(parameter_cost(units.total)) {}

/// Clusters that end up too small lose their components, and the rest are fitted again.
Model Search::fit_from(Parameters start, double tolerance, double bar) const {
  while (true) {
    Model model{fit(data_, {data_, units_}, std::move(start), cost_, {tolerance, bar}), {}};
    const std::size_t size = model.parameters.components();
    model.clusters.resize(size);
    std::iota(model.clusters.begin(), model.clusters.end(), 0);
    if (!model.has_converged || size == 1) return model;
    if (!goal_.clusters && tolerance < kRough) model.clusters = find_modes(data_, model, cost_);
    std::vector<double> sizes(model.count());
    for (std::size_t k = 0; k < size; ++k) sizes[model.clusters[k]] += model.assignment.sizes[k];
    // The small ones may reach the least size together, so only the smallest go at a time.
    const double least = std::ranges::min(sizes);
    if (least >= (tolerance < kRough ? goal_.least_size : 1)) return model;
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
  if (model.criterion > before - kFair) return false;
  if (model.criterion < before - kLeastGain) {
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
  return keep(fit_from(std::move(start), kFair, bar));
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

/// The criterion with which a mixture of this size would beat the best, if half its components were spare.
double Search::hope_for(std::size_t size) const {
  return criterion_of(centre_of_search()) +
         static_cast<double>(size) / 2 * component_parameters(data_, {}) * cost_;
}

void Search::try_terms(std::size_t size) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Terms& terms : neighbouring_terms(data_, by_size_.at(size).parameters)) {
      tried_terms_.insert({size, by_size_.at(size).parameters.terms()});
      if (!tried_terms_.insert({size, terms}).second) continue;
      const double before = criterion_of(size);
      offer(with_terms(data_, units_, by_size_.at(size), terms));
      if (criterion_of(size) < before) {
        has_changed = true;
        break;
      }
    }
  }
}

void Search::try_splits(std::size_t size, bool gainful_only) {
  const Parameters parameters = by_size_.at(size).parameters;
  const std::vector<Split> splits = find_splits(data_, units_, by_size_.at(size));
  std::size_t gainful = count_gainful(splits, cost_ * component_parameters(data_, parameters.terms()));
  if (splits.empty() || (gainful_only && gainful == 0)) return;
  if (goal_.clusters) gainful = std::min(gainful, *goal_.clusters - std::min(size, *goal_.clusters));
  if (gainful > 1) offer(with_splits(parameters, std::span(splits).first(gainful)));
  offer(with_splits(parameters, std::span(splits).first(1)));
}

void Search::try_merges(std::size_t size) {
  const Model model = by_size_.at(size);
  const std::vector<Merge> merges = find_merges(data_, model);
  if (merges.empty()) return;
  const double cost = cost_ * component_parameters(data_, model.parameters.terms());
  std::size_t gainful = std::ranges::count_if(merges, [&](const Merge& merge) { return merge.loss < cost; });
  if (goal_.clusters) gainful = size - std::min(size, *goal_.clusters);
  gainful = std::min(gainful, merges.size());
  if (gainful > 1) {
    offer(with_merges(model, std::span(merges).first(gainful)));
  }
  offer(with_merges(model, std::span(merges).first(1)));
}

/// Unit effects take up the differences between groups, and hide them from a split. The ladder therefore
/// splits a mixture without them, all components at once, for as long as that gains, and offers each rung.
void Search::climb_ladder() {
  Terms plain;
  plain.overdispersion =
      data_.density->traits().are_shares || by_size_.at(1).parameters.terms().overdispersion;
  Model rung = fit_from(with_terms(data_, units_, by_size_.at(1), plain), kRough, kInfinity);
  for (int misses = 0; misses < kMostMisses && rung.has_converged;) {
    const std::size_t size = rung.parameters.components();
    if (goal_.clusters && size > *goal_.clusters) break;
    const std::vector<Split> splits = find_splits(data_, units_, rung);
    if (splits.empty()) break;
    // Half the cost, since the other components' units and the noise gain as well.
    const std::size_t gainful = count_gainful(splits, cost_ * component_parameters(data_, plain) / 2);
    Model next =
        fit_from(with_splits(rung.parameters, std::span(splits).first(std::max<std::size_t>(gainful, 1))),
                 kRough, kInfinity);
    misses += next.criterion < rung.criterion - kRough && next.parameters.components() > size ? 0 : 1;
    if ((rung = std::move(next)).has_converged) offer_rung(rung);
  }
}

void Search::offer_rung(const Model& rung) {
  const std::size_t size = rung.parameters.components();
  const Model* leader = best();
  Terms full = (leader != nullptr ? *leader : by_size_.rbegin()->second).parameters.terms();
  full.dispersion_per_group &= size > 1;
  Terms rows_only = full;
  rows_only.effects = Effects::none;
  rows_only.rank = 0;
  Terms with_level = rows_only;
  with_level.effects = Effects::level;
  with_level.rank = 1;
  std::set<Terms> all{rows_only};
  if (size <= std::max(kSmallRung, kRungFactor * centre_of_search()) && full.rank > 0)
    all.insert({full, data_.has_intercept ? with_level : full});
  for (const Terms& terms : all) {
    const double bar = std::min(criterion_of(size), size <= 2 ? kInfinity : hope_for(size));
    keep(fit_from(with_terms(data_, units_, rung, terms), kFair, bar));
  }
}

/// Merges down from the mixtures that are too large, while they may yet win.
void Search::descend() {
  for (std::size_t size = by_size_.rbegin()->first; size > centre_of_search() + 1; --size) {
    if (criterion_of(size) < hope_for(size)) try_merges(size);
  }
}

/// Splits up to this size, if no merge has led there.
void Search::reach(std::size_t size) {
  while (!by_size_.contains(size)) {
    const std::size_t below = std::prev(by_size_.lower_bound(size))->first;
    try_splits(below, false);
    if (std::prev(by_size_.upper_bound(size))->first == below) return;
  }
}

/// Tries every move from the best mixture and from those next to it in size, until none gains.
void Search::settle() {
  while (true) {
    const std::size_t centre = centre_of_search();
    const std::array sizes{centre, centre + 1, centre - 1};
    const auto size = std::ranges::find_if(
        sizes, [&](std::size_t k) { return by_size_.contains(k) && !expanded_.contains(k); });
    if (size == sizes.end()) return;
    try_terms(*size);
    expanded_.insert(*size);
    try_merges(*size);
    if (*size <= centre_of_search() || criterion_of(*size) < hope_for(2)) try_splits(*size, false);
  }
}

void Search::explore() {
  if (!offer(data_.start())) return;
  try_terms(1);
  if (goal_.clusters == 1) return;
  climb_ladder();
  descend();
  if (goal_.clusters) reach(*goal_.clusters);
  settle();
}

void Search::extend(const Parameters& start, bool may_move) {
  if (!offer(start) || goal_.clusters || !may_move) return;
  const std::size_t size = centre_of_search();
  try_splits(size, true);
  const std::vector<Merge> merges = find_merges(data_, by_size_.at(size));
  if (!merges.empty())
    keep(fit_from(with_merges(by_size_.at(size), std::span(merges).first(1)), kFair, criterion_of(size)));
  if (centre_of_search() != size) settle();
}

void Search::challenge(const std::vector<Local>& labels, std::size_t count) {
  const Model* leader = best();
  if (leader == nullptr) return;
  Objective given(data_, units_);
  given.fix_labels(labels);
  Parameters start = fit(data_, std::move(given),
                         data_.start().with_components(std::vector<std::size_t>(count)), cost_, {kRough})
                         .parameters;
  if (!(fit(data_, {data_, units_}, start, cost_, {kInfinity}).criterion < leader->criterion - cost_)) return;
  offer(std::move(start));
  descend();
  settle();
}

void Search::polish() {
  const Model* leader = best();
  if (leader == nullptr) return;
  Model model = fit_from(leader->parameters, kTight, kInfinity);
  const std::size_t size = leader->parameters.components();
  if (!model.has_converged || model.parameters.components() != size) return;
  table_.erase({leader->count(), size, leader->parameters.terms()});
  model.criterion = std::min(model.criterion, leader->criterion);
  table_[{model.count(), size, model.parameters.terms()}] = model.criterion;
  by_size_.insert_or_assign(size, std::move(model));
}

}  // namespace pairfuse::mixture
