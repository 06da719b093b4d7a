#include "select/regions/search.hpp"

#include <cmath>

#include "parallel/stop.hpp"
#include "select/regions/borders.hpp"
#include "select/regions/chain.hpp"
#include "select/regions/given_count.hpp"
#include "select/regions/proposals.hpp"

namespace pairfuse {
namespace {

/// The searches that are repeated while they improve rarely need more than two rounds.
constexpr int kMostRounds = 4;

/// Collective. The proposal at each level. They are independent, so each rank makes only some.
std::vector<Labels> propose_in_shares(const Communicator& comm, const Blocks& blocks, const MergeTree& tree,
                                      const std::vector<double>& levels) {
  const auto maker = [&](std::size_t k) { return static_cast<int>(k) % comm.size(); };
  std::vector<Labels> proposals(levels.size());
  stoppable(comm, [&] {
    for (std::size_t k = 0; k < levels.size(); ++k) {
      if (maker(k) == comm.rank()) proposals[k] = propose_at(blocks, tree, levels[k]);
    }
  });
  for (std::size_t k = 0; k < levels.size(); ++k) {
    proposals[k] = {comm.broadcast(std::move(proposals[k].of_block), maker(k)),
                    static_cast<std::size_t>(comm.count(proposals[k].count))};
  }
  return proposals;
}

}  // namespace

RegionSearch::RegionSearch(const RegionProblem& problem, const Point& pooled,
                           std::vector<double> local_variances)
    : problem_(problem),
      criterion_(problem, pooled, std::move(local_variances)),
      whole_(criterion_.score(std::vector<Local>(problem.graph.owned()), 1, problem.rules.cost(1, 0))) {}

RegionFit RegionSearch::score(const Blocks& blocks, const Labels& labels) {
  const double cost = problem_.rules.cost(static_cast<double>(labels.count), blocks.cut_edges(labels));
  RegionFit fit = labels.count == 1 ? whole_ : criterion_.score(blocks.on_nodes(labels), labels.count, cost);
  const ScoredModel scored{static_cast<std::int64_t>(fit.count()), fit.noise.describe(), fit.criterion};
  if (ScoredModel& kept = scores_.try_emplace(fit.count(), scored).first->second;
      fit.criterion < kept.criterion)
    kept = scored;
  return fit;
}

double RegionSearch::consider(const Blocks& blocks, const Labels& labels) {
  const std::vector<Local> on_nodes = blocks.on_nodes(labels);
  std::uint64_t sum = 0;
  for (std::size_t node = 0; node < on_nodes.size(); ++node)
    sum += scramble(static_cast<std::uint64_t>(problem_.places[node]) << 24U ^ on_nodes[node]);
  const auto [seen, is_new] = seen_.try_emplace(problem_.comm().wrapping_sum(sum));
  if (!is_new) return seen->second;
  RegionFit fit = score(blocks, labels);
  seen->second = fit.criterion;
  if (!best_ || fit.criterion < best_->criterion) {
    best_ = std::move(fit);
    weighted_best_.reset();
  }
  return seen->second;
}

void RegionSearch::propose(const RegionFit& fit, Weighting weighting) {
  const UnitRecords units = loss().records(fit, weighting);
  const double long_run_variance = fit.noise.long_run_variance();
  if (!coarse_) coarse_ = coarsen(problem_, loss().form(), units.records);
  const Blocks blocks(problem_, loss().form(), units, *coarse_);
  const MergeTree tree(blocks, blocks.apart());
  struct {
    Labels labels;
    double level = 1;
    double criterion = std::numeric_limits<double>::infinity();
  } lowest;
  const auto offer = [&](Labels labels, double level) {
    const double criterion = consider(blocks, labels);
    const bool is_better = lowest.labels.count == 0 || criterion < lowest.criterion;
    if (is_better) lowest = {std::move(labels), level, criterion};
    return is_better;
  };
  const std::vector<double> levels = levels_to_try(blocks, tree, criterion_.least_variance(fit.noise));
  std::vector<Labels> proposals = propose_in_shares(problem_.comm(), blocks, tree, levels);
  for (std::size_t k = 0; k < levels.size(); ++k) offer(std::move(proposals[k]), levels[k]);
  // A short segment takes two breaks.
  for (bool has_improved = true; std::exchange(has_improved, false);) {
    for (const int step : {-1, 1, -2, 2}) {
      const auto count = static_cast<std::int64_t>(lowest.labels.count) + step;
      if (count < 1 || std::cmp_greater(count, blocks.size()) || (!blocks.is_chain && std::abs(step) > 1))
        continue;
      const double level = std::min(lowest.level, long_run_variance);
      has_improved |= offer(
          stoppable(problem_.comm(), [&] { return propose_near(blocks, tree, lowest.labels, count, level); }),
          lowest.level);
    }
  }
}

void RegionSearch::offer_path(std::span<const PathFit> path) {
  const auto& [units, own] = weighted_best();
  const double level = best().noise.long_run_variance();
  const Labels labels = own.on_blocks(problem_.comm(), best().labels);
  // A fit must beat the best so far clearly, for its clusters are only as sure as the solver's tolerance.
  double least = own.deviance(labels) / level + own.cost(labels) - std::log(problem_.units());
  std::optional<std::pair<Blocks, Labels>> better;
  Global last_count = 0;
  for (const PathFit& fit : path) {
    const Partition& clusters = fit.estimate.clusters;
    if (clusters.count > kFewBlocks || std::exchange(last_count, clusters.count) == clusters.count) continue;
    Blocks blocks(problem_, loss().form(), units, clusters);
    Labels found = merged(blocks, blocks.apart(), level);
    const double value = blocks.deviance(found) / level + blocks.cost(found);
    if (!(value < least)) continue;
    least = value;
    better.emplace(std::move(blocks), std::move(found));
  }
  if (better) consider(better->first, better->second);
}

Partition RegionSearch::fine_partition(const RegionFit& fit) const {
  return open_borders(problem_, coarse_.value(), fit.labels);
}

const RegionSearch::Weighted& RegionSearch::weighted_best() {
  if (weighted_best_) return *weighted_best_;
  UnitRecords units = loss().records(best(), Weighting::full);
  Blocks blocks(problem_, loss().form(), units, fine_partition(best()));
  return weighted_best_.emplace(Weighted{std::move(units), std::move(blocks)});
}

Blocks RegionSearch::blocks_of(const RegionFit& fit) {
  if (&fit == &best()) return weighted_best().blocks;
  return {problem_, loss().form(), loss().records(fit, Weighting::full), fine_partition(fit)};
}

void RegionSearch::refine_borders() {
  for (int round = 0; round < kMostRounds && best().count() > 1; ++round) {
    const double before = best().criterion;
    const double level = best().noise.long_run_variance();
    const Blocks blocks = blocks_of(best());
    Labels labels = blocks.on_blocks(problem_.comm(), best().labels);
    for (const double merge_level : {kFloorsOnly, level}) {
      labels = blocks.is_chain ? move_breaks(blocks, merged(blocks, std::move(labels), merge_level))
                               : redraw_borders(blocks, std::move(labels), level, merge_level);
      consider(blocks, labels);
    }
    if (!(best().criterion < before - problem_.rules.per_region)) return;
  }
}

void RegionSearch::run(std::span<const PathFit> path) {
  propose(whole_, Weighting::variances);
  if (whole_.noise.has_tails() || whole_.noise.has_trend()) propose(whole_, Weighting::full);
  const bool is_least_squares = problem_.model.is_quadratic() && problem_.model.shape().q == 0;
  double proposed_from = whole_.criterion;
  for (int round = 0; round < kMostRounds && best().criterion < proposed_from; ++round) {
    // The proposals depend on the fit only through its weights.
    if (is_least_squares && best().noise.is_like(whole_.noise)) break;
    proposed_from = best().criterion - 1;
    propose(RegionFit(best()), Weighting::full);
  }
  refine_borders();
  const double before = best().criterion;
  offer_path(path);
  if (best().criterion < before) refine_borders();
}

std::optional<RegionFit> RegionSearch::with_count(std::size_t count, const RegionRules& floors,
                                                  std::uint64_t seed) {
  // Enough that the borders have room to move.
  constexpr Global kBlocksPerRegion = 32;
  coarse_ = coarsen(problem_, loss().form(), loss().records(whole_, Weighting::variances).records,
                    std::max(kFewBlocks, kBlocksPerRegion * static_cast<Global>(count)));
  const auto plain_blocks = [&](const RegionFit& at, const Partition& partition) {
    Blocks blocks(problem_, loss().form(), loss().records(at, Weighting::none), partition);
    blocks.rules = {1, 0, floors.least_size, floors.least_total};
    return blocks;
  };
  const Blocks blocks = plain_blocks(whole_, *coarse_);
  const MergeTree tree(blocks, blocks.apart());
  const Labels guess = first_guess(blocks, tree, count);
  std::optional<Labels> labels = stoppable(problem_.comm(), [&] {
    return blocks.is_chain ? best_segments(blocks, tree, guess) : improve_regions(blocks, guess, seed);
  });
  if (!labels || labels->count != count) return std::nullopt;
  RegionFit fit = score(blocks, *labels);
  const Model& model = problem_.model;
  if (model.is_quadratic() && model.shape().q == 0 && coarse_->count == problem_.graph.nodes().total())
    return fit;
  // Again, unit by unit along the borders, and with the loss expanded at this fit.
  const Blocks fine = plain_blocks(fit, fine_partition(fit));
  labels = fine.on_blocks(problem_.comm(), fit.labels);
  labels = stoppable(problem_.comm(), [&] {
    return fine.is_chain ? move_breaks(fine, *labels) : improve_regions(fine, *labels, seed);
  });
  return labels ? score(fine, *labels) : fit;
}

}  // namespace pairfuse
