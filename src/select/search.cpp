#include "select/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "base/vectors.hpp"
#include "model/dense.hpp"

namespace pairfuse {
namespace {

constexpr int kTrialSteps = 6;
constexpr int kFullSteps = 40;
constexpr std::size_t kMovesTried = 2;
/// A smaller gain in the score is not worth another pass.
constexpr double kLeastGain = 0.5;

std::vector<std::size_t> lowest_first(const std::vector<double>& values, std::size_t most) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t k) { return values[k]; });
  order.resize(std::min(order.size(), most));
  return order;
}

}  // namespace

double Search::score_of(std::size_t size) const {
  const auto found = by_size_.find(size);
  return found == by_size_.end() ? std::numeric_limits<double>::infinity() : fit_.score(found->second);
}

const Mixture& Search::best() const {
  return std::ranges::min_element(by_size_, {}, [&](const auto& entry) { return fit_.score(entry.second); })
      ->second;
}

void Search::offer(Mixture mixture) {
  fit_.improve(mixture, kFullSteps);
  fit_.drop_small(mixture, least_size_, kTrialSteps);
  const std::size_t size = mixture.size();
  if (fit_.score(mixture) >= score_of(size)) return;
  // Kept for every size, the tables would take memory as the square of the largest. Without notes that carry
  // over, an evaluation gives the same ones again.
  if (mixture.effects.columns() == 0) mixture.costs = mixture.memberships = Matrix();
  by_size_.insert_or_assign(size, std::move(mixture));
}

Mixture Search::with_tables(std::size_t size) const {
  Mixture mixture = by_size_.at(size);
  if (mixture.costs.columns() == 0) fit_.expect(mixture);
  return mixture;
}

/// Labels 2c and 2c + 1 for the two sides of cluster c, across the direction in which its estimates spread
/// most.
std::vector<Local> Search::halves(const Mixture& mixture) const {
  const std::vector<Local>& units = fit_.units();
  const std::size_t p = mixture.centres.columns();
  std::vector<Local> labels = MixtureFit::labels(mixture);
  const std::vector<double> sizes = fit_.sizes(mixture);
  Matrix points(units.size(), p);
  Matrix means(mixture.size(), p);
  for (std::size_t k = 0; k < units.size(); ++k) {
    copy_row(points[k], estimates_[units[k]], p);
    if (!mixture.whitener.empty()) multiply(mixture.whitener.data(), p, p, estimates_[units[k]], points[k]);
    add_scaled(means[labels[k]], 1 / sizes[labels[k]], points[k], p);
  }
  fit_.comm().sum(means.values());
  for (std::size_t k = 0; k < units.size(); ++k) add_scaled(points[k], -1, means[labels[k]], p);
  // Whitening makes a lone cluster round, which hides any groups in it; its raw spread still shows them.
  for (std::size_t k = 0; mixture.size() == 1 && !mixture.whitener.empty() && k < units.size(); ++k) {
    for (std::size_t a = 0; a < p; ++a) points[k][a] = estimates_[units[k]][a] - mixture.centres[0][a];
  }

  // Power iteration, and then a few steps of 2-means, which heeds outliers less.
  Matrix directions(mixture.size(), p);
  Random random(mixture.size(), 0);
  for (double& entry : directions.values()) entry = random.normal();
  for (int step = 0; step < 10; ++step) {
    Matrix next(mixture.size(), p);
    for (std::size_t k = 0; k < units.size(); ++k) {
      const double along = dot(points[k], directions[labels[k]], p);
      add_scaled(next[labels[k]], step < 6 ? along : std::copysign(1.0, along), points[k], p);
    }
    fit_.comm().sum(next.values());
    for (std::size_t cluster = 0; cluster < mixture.size(); ++cluster) {
      const double length = std::sqrt(dot(next[cluster], next[cluster], p));
      for (std::size_t a = 0; length > 0 && a < p; ++a) directions[cluster][a] = next[cluster][a] / length;
    }
  }
  for (std::size_t k = 0; k < units.size(); ++k)
    labels[k] = 2 * labels[k] + (dot(points[k], directions[labels[k]], p) > 0 ? 1 : 0);
  return labels;
}

/// Splits all clusters at once to see which gain most, and returns the mixture with each of those split.
std::vector<Mixture> Search::splits(const Mixture& mixture) const {
  const std::size_t size = mixture.size();
  const std::size_t p = mixture.centres.columns();
  std::vector<Local> labels = halves(mixture);
  Mixture doubled = parameters_of(mixture);
  doubled.centres = Matrix(2 * size, p);
  for (std::size_t half = 0; half < 2 * size; ++half)
    copy_row(doubled.centres[half], mixture.centres[half / 2], p);
  for (int pass = 0; pass < 3; ++pass) {
    fit_.fit_labels(doubled, labels, 1);
    doubled.dispersion = mixture.dispersion;
    doubled.unit_effect = mixture.unit_effect;
    doubled.whitener = mixture.whitener;
    // The first pass moves no unit, but a loose mixture's unit effects come nearer with each evaluation.
    if (pass > 0 || doubled.is_loose) fit_.likelihood().evaluate(fit_.units(), doubled);
    for (std::size_t k = 0; pass > 0 && k < labels.size(); ++k) {
      if (doubled.costs[k][labels[k] ^ 1U] < doubled.costs[k][labels[k]]) labels[k] ^= 1U;
    }
  }
  // What cutting a single noisy group gains grows with its size, so gains are compared beyond that.
  std::vector<double> changes(size);
  for (std::size_t k = 0; k < labels.size(); ++k) {
    changes[labels[k] / 2] +=
        doubled.costs[k][labels[k]] - mixture.costs[k][labels[k] / 2] + (fit_.criterion().is_hard ? 0 : 0.3);
  }
  fit_.comm().sum(changes);
  for (std::size_t cluster = 0; cluster < size; ++cluster) {
    if (std::min(doubled.shares[2 * cluster], doubled.shares[2 * cluster + 1]) * fit_.count() <
        least_size_ / 2)
      changes[cluster] = std::numeric_limits<double>::infinity();
  }

  std::vector<Mixture> candidates;
  for (const std::size_t cluster : lowest_first(changes, kMovesTried + (fit_.criterion().is_hard ? 1 : 0))) {
    if (std::isinf(changes[cluster])) break;
    Mixture& split = candidates.emplace_back(parameters_of(mixture));
    std::vector<double> centres = mixture.centres.values();
    copy_row(&centres[cluster * p], doubled.centres[2 * cluster], p);
    centres.insert(centres.end(), doubled.centres[2 * cluster + 1], doubled.centres[2 * cluster + 2]);
    split.centres = Matrix(size + 1, p, std::move(centres));
    split.shares[cluster] = doubled.shares[2 * cluster];
    split.shares.push_back(doubled.shares[2 * cluster + 1]);
    // The scatter was fitted to cover both halves. Left so wide, it would draw them together again.
    std::vector<Local> own(labels.size());
    std::ranges::transform(labels, own.begin(),
                           [&](Local half) { return half == 2 * cluster + 1 ? size : half / 2; });
    fit_.fit_labels(split, own, mixture.is_loose ? 2 : 1);
  }
  return candidates;
}

void Search::try_splits(std::size_t size) {
  const double score = score_of(size);
  if (size >= kMostMixed || std::isinf(score) ||
      (split_at_.contains(size) && score > split_at_[size] - kLeastGain))
    return;
  split_at_[size] = score;
  std::vector<Mixture> candidates = splits(with_tables(size));
  for (Mixture& candidate : candidates) fit_.improve(candidate, kTrialSteps);
  if (!candidates.empty()) offer(std::move(*std::ranges::min_element(candidates, {}, &Mixture::deviance)));
}

void Search::try_merges(std::size_t size) {
  const double score = score_of(size);
  if (size < 2 || std::isinf(score) || (merged_at_.contains(size) && score > merged_at_[size] - kLeastGain))
    return;
  merged_at_[size] = score;
  // A cluster is merged by handing its units to the others. First to go are those whose units lose least by
  // it.
  const Mixture mixture = with_tables(size);
  const std::vector<Local> labels = MixtureFit::labels(mixture);
  std::vector<double> losses(size);
  for (std::size_t k = 0; k < labels.size(); ++k) {
    double next = std::numeric_limits<double>::max();
    for (std::size_t cluster = 0; cluster < size; ++cluster)
      next = cluster == labels[k] ? next : std::min(next, mixture.costs[k][cluster]);
    losses[labels[k]] += next - mixture.costs[k][labels[k]];
  }
  fit_.comm().sum(losses);
  std::vector<Mixture> candidates;
  for (const std::size_t cluster : lowest_first(losses, std::min(kMovesTried, size - 1)))
    fit_.improve(candidates.emplace_back(without(mixture, cluster)), kTrialSteps);
  offer(std::move(*std::ranges::min_element(candidates, {}, &Mixture::deviance)));
}

void Search::explore() {
  // One split may gain nothing where the next gains much, so the search looks a little beyond the best.
  const std::size_t beyond = fit_.criterion().is_hard || fit_.count() <= 1000 ? 3 : 2;
  for (double before = std::numeric_limits<double>::infinity(); fit_.score(best()) < before - kLeastGain;) {
    before = fit_.score(best());
    const std::size_t size = best().size();
    for (std::size_t more = 0; more < beyond && best().size() == size; ++more) try_splits(size + more);
    if (best().size() > size) continue;
    for (std::size_t from = size + beyond; from + 1 >= size && from > 1; --from) try_merges(from);
    try_splits(size - 1);
  }
}

void Search::reach(std::size_t size) {
  const auto above = by_size_.lower_bound(size);
  for (std::size_t from = above == by_size_.end() ? 0 : above->first; from > size; --from) try_merges(from);
  for (std::size_t from = std::prev(by_size_.upper_bound(std::max(size - 1, by_size_.begin()->first)))->first;
       from < size; ++from) {
    if (size - from > 8 && by_size_.contains(size)) break;
    try_splits(from);
  }
  for (double before = std::numeric_limits<double>::infinity(); score_of(size) < before - kLeastGain;) {
    before = score_of(size);
    try_splits(size);
    try_merges(size + 1);
    try_merges(size);
    try_splits(size - 1);
  }
}

}  // namespace pairfuse
