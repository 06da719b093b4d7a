#include "select/mixture/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "select/mixture/modes.hpp"
#include "select/mixture/moves.hpp"

namespace pairfuse::mixture {
namespace {

/// Fits are compared to this share of a component's cost, and somewhat less closely if they are large. A
/// fit that is only a start gets the rough multiple of that, and the estimates get the tight one.
constexpr double kTolerance = 0.003;
constexpr double kRough = 40;
constexpr double kTight = 0.01;
/// A fit that is still climbing after this many rounds is on a ridge, where the criterion hardly changes.
constexpr int kMostRounds = 4;
/// A gain of fewer tolerances is the same optimum again.
constexpr double kLeastGain = 10;

}  // namespace

Search::Search(const Data& data, const Units& units, const Goal& goal)
    : data_(data), units_(units), goal_(goal), cost_(goal.strictness * parameter_cost(units.total)) {}

double Search::tolerance(std::size_t size, Precision precision) const {
  const double multiple = precision == Precision::rough ? kRough : precision == Precision::tight ? kTight : 1;
  return multiple * kTolerance * component_cost({}) * std::sqrt(static_cast<double>(size));
}

/// Clusters that end up too small lose their components, and the rest are fitted again.
Model Search::fit_from(Parameters start, Precision precision, double bar) const {
  while (true) {
    const Stopping stopping{tolerance(start.components(), precision), bar,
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
  return criterion_of(centre_of_search()) + spare * static_cast<double>(size) * component_cost({});
}

void Search::try_terms(std::size_t size) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Terms& terms : neighbouring_terms(data_, by_size_.at(size).parameters)) {
      tried_terms_.insert({size, by_size_.at(size).parameters.terms()});
      if (!tried_terms_.insert({size, terms}).second) continue;
      const double before = criterion_of(size);
      Verdict& last = verdicts_[{by_size_.at(size).parameters.terms(), terms}];
      if (last.loss > kDecisive * component_cost(terms) &&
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
  std::size_t gainful = count_gainful(splits, component_cost(parameters.terms()));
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
  const double cost = component_cost(model.parameters.terms());
  const std::size_t gainful =
      goal_.clusters ? size - std::min(size, *goal_.clusters)
                     : std::ranges::count_if(merges, [&](const Merge& merge) { return merge.loss < cost; });
  offer(with_merges(model,
                    std::span(merges).first(many ? std::clamp<std::size_t>(gainful, 1, merges.size()) : 1)));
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
