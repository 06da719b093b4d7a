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

}  // namespace

RegionSearch::RegionSearch(const RegionProblem& problem, const Point& pooled,
                           std::vector<double> local_variances)
    : problem_(problem),
      criterion_(problem, pooled, std::move(local_variances)),
      whole_(criterion_.score(std::vector<Local>(problem.graph.owned()), 1, problem.rules.cost(1, 0))) {}

RegionFit RegionSearch::score(const Atoms& atoms, const Labels& labels) {
  const double cost = problem_.rules.cost(static_cast<double>(labels.count), atoms.cut_edges(labels));
  RegionFit fit = labels.count == 1 ? whole_ : criterion_.score(atoms.on_nodes(labels), labels.count, cost);
  const ScoredModel scored{static_cast<std::int64_t>(fit.count()), fit.noise.describe(), fit.criterion};
  if (ScoredModel& kept = scores_.try_emplace(fit.count(), scored).first->second;
      fit.criterion < kept.criterion)
    kept = scored;
  return fit;
}

double RegionSearch::consider(const Atoms& atoms, const Labels& labels) {
  const std::vector<Local> on_nodes = atoms.on_nodes(labels);
  std::uint64_t sum = 0;
  for (std::size_t node = 0; node < on_nodes.size(); ++node)
    sum += scramble(static_cast<std::uint64_t>(problem_.places[node]) << 24U ^ on_nodes[node]);
  const auto [seen, is_new] = seen_.try_emplace(problem_.comm().wrapping_sum(sum));
  if (!is_new) return seen->second;
  RegionFit fit = score(atoms, labels);
  seen->second = fit.criterion;
  if (!best_ || fit.criterion < best_->criterion) best_ = std::move(fit);
  return seen->second;
}

void RegionSearch::propose(const RegionFit& fit, bool robust) {
  const UnitRecords units = criterion_.weighted_records(fit, robust);
  const double natural = fit.noise.long_run_variance();
  if (!coarse_) coarse_ = coarsen(problem_, criterion_.form(), units.records);
  const Atoms atoms(problem_, criterion_.form(), units, *coarse_);
  const MergeTree tree(atoms, atoms.apart());
  struct {
    Labels labels;
    double level = 1;
    double criterion = std::numeric_limits<double>::infinity();
  } lead;
  const auto offer = [&](Labels labels, double level) {
    const double criterion = consider(atoms, labels);
    const bool is_better = lead.labels.count == 0 || criterion < lead.criterion;
    if (is_better) lead = {std::move(labels), level, criterion};
    return is_better;
  };
  std::pair<std::size_t, std::size_t> last_counts;
  for (const double level : ladder(atoms, tree, criterion_.least_variance(fit.noise))) {
    const std::pair counts(tree.count_at(level), atoms.is_chain ? 0 : tree.count_at(level / 2));
    if (std::exchange(last_counts, counts) != counts)
      offer(stoppable(problem_.comm(), [&] { return propose_at(atoms, tree, level); }), level);
  }
  // A short segment takes two breaks.
  for (bool has_improved = true; std::exchange(has_improved, false);) {
    for (const int step : {-1, 1, -2, 2}) {
      const auto count = static_cast<std::int64_t>(lead.labels.count) + step;
      if (count < 1 || std::cmp_greater(count, atoms.size()) || (!atoms.is_chain && std::abs(step) > 1))
        continue;
      const double level = std::min(lead.level, natural);
      has_improved |= offer(
          stoppable(problem_.comm(), [&] { return propose_near(atoms, tree, lead.labels, count, level); }),
          lead.level);
    }
  }
}

void RegionSearch::offer_path(std::span<const PathFit> path) {
  const UnitRecords units = criterion_.weighted_records(best(), true);
  const double level = best().noise.long_run_variance();
  const Atoms own(problem_, criterion_.form(), units, fine_partition(best()));
  const Labels labels = own.on_atoms(problem_.comm(), best().labels);
  // A fit must beat the best so far clearly, for its clusters are only as sure as the solver's tolerance.
  double least = own.deviance(labels) / level + own.cost(labels) - std::log(problem_.units());
  Global last_count = 0;
  for (const PathFit& fit : path) {
    const Partition& clusters = fit.estimate.clusters;
    if (clusters.count > kFewAtoms || std::exchange(last_count, clusters.count) == clusters.count) continue;
    const Atoms atoms(problem_, criterion_.form(), units, clusters);
    const Labels found = merged(atoms, atoms.apart(), level);
    const double value = atoms.deviance(found) / level + atoms.cost(found);
    if (!(value < least)) continue;
    least = value;
    consider(atoms, found);
  }
}

Partition RegionSearch::fine_partition(const RegionFit& fit) const {
  return open_borders(problem_, coarse_.value(), fit.labels);
}

Atoms RegionSearch::atoms_of(const RegionFit& fit) {
  return {problem_, criterion_.form(), criterion_.weighted_records(fit, true), fine_partition(fit)};
}

void RegionSearch::polish() {
  for (int round = 0; round < kMostRounds && best().count() > 1; ++round) {
    const double before = best().criterion;
    const double level = best().noise.long_run_variance();
    const Atoms atoms = atoms_of(best());
    Labels labels = atoms.on_atoms(problem_.comm(), best().labels);
    for (const double merge_level : {kFloorsOnly, level}) {
      labels = atoms.is_chain ? move_breaks(atoms, merged(atoms, std::move(labels), merge_level))
                              : redraw_borders(atoms, std::move(labels), level, merge_level);
      consider(atoms, labels);
    }
    if (!(best().criterion < before - problem_.rules.per_region)) return;
  }
}

void RegionSearch::run(std::span<const PathFit> path) {
  propose(whole_, false);
  if (whole_.noise.has_tails()) propose(whole_, true);
  const bool is_least_squares = problem_.model.is_quadratic() && problem_.model.shape().q == 0;
  double proposed_from = whole_.criterion;
  for (int round = 0; round < kMostRounds && best().criterion < proposed_from; ++round) {
    // The proposals depend on the fit only through its weights.
    if (is_least_squares && best().noise.is_like(whole_.noise)) break;
    proposed_from = best().criterion - 1;
    propose(RegionFit(best()), true);
  }
  polish();
  const double before = best().criterion;
  offer_path(path);
  if (best().criterion < before) polish();
}

std::optional<RegionFit> RegionSearch::with_count(std::size_t count, const RegionRules& floors,
                                                  std::uint64_t seed) {
  constexpr Global kAtomsPerRegion = 32;
  coarse_ = coarsen(problem_, criterion_.form(), criterion_.weighted_records(whole_, false).records,
                    std::max(kFewAtoms, kAtomsPerRegion * static_cast<Global>(count)));
  const auto plain_atoms = [&](const RegionFit& at, const Partition& partition) {
    Atoms atoms(problem_, criterion_.form(), criterion_.plain_records(at), partition);
    atoms.rules = {1, 0, floors.least_size, floors.least_total};
    return atoms;
  };
  const Atoms atoms = plain_atoms(whole_, *coarse_);
  const MergeTree tree(atoms, atoms.apart());
  const Labels guess = first_guess(atoms, tree, count);
  std::optional<Labels> labels = stoppable(problem_.comm(), [&] {
    return atoms.is_chain ? best_segments(atoms, tree, guess) : improve_regions(atoms, guess, seed);
  });
  if (!labels || labels->count != count) return std::nullopt;
  RegionFit fit = score(atoms, *labels);
  const Model& model = problem_.model;
  if (model.is_quadratic() && model.shape().q == 0 && coarse_->count == problem_.graph.nodes().total())
    return fit;
  // Again, unit by unit along the borders, and with the loss expanded at this fit.
  const Atoms fine = plain_atoms(fit, fine_partition(fit));
  labels = fine.on_atoms(problem_.comm(), fit.labels);
  labels = stoppable(problem_.comm(), [&] {
    return fine.is_chain ? move_breaks(fine, *labels) : improve_regions(fine, *labels, seed);
  });
  return labels ? score(fine, *labels) : fit;
}

}  // namespace pairfuse
