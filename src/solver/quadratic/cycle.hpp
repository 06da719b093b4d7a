#pragma once

#include <algorithm>
#include <cmath>

#include "solver/quadratic/coarsening.hpp"

namespace pairfuse {

/// Calls `work` on the level itself or, if it is so small that messages would dominate, on a whole copy.
template <class Real, class Work>
void on_best_copy(Level<Real>& level, Work work) {
  constexpr double kSmallPerRank = 1000;
  constexpr double kLargestCopy = 100000;
  const int ranks = level.graph.comm().size();
  if (ranks == 1 || level.size() > std::min(kSmallPerRank * ranks, kLargestCopy)) return work(level);
  Replica<Real> replica(level);
  work(replica.whole());
  replica.copy_back();
}

/// A V-cycle below `level`, whose edges' states are up to date. A sweep carries a force across one edge, and
/// this carries it across a whole cluster. κ falls from level to level as `kappa_power` of the share of
/// the nodes that is kept.
template <class Real>
void cycle(Level<Real>& level, double kappa, double top_size, double kappa_power) {
  constexpr double kMostKeptSafely = 0.6;
  constexpr double kMostKept = 0.8;
  const auto share_kept = [&](const Aggregates& aggregates) {
    return static_cast<double>(level.graph.comm().count(aggregates.count)) /
           static_cast<double>(level.graph.nodes().total());
  };
  const auto stars_over = [&](EdgeState least) {
    return aggregate_stars(level.graph, level.states.data(), least, level.capacity.data());
  };
  Aggregates stars = stars_over(kSlack);
  // Long stretches of edges may be near their bounds. Merging them is a greater risk, but the only way on.
  if (share_kept(stars) > kMostKeptSafely) stars = stars_over(kFused);
  const double kept = share_kept(stars);
  if (kept > kMostKept) return;
  level.release_scratch();
  Coarsening<Real> coarsening(level, std::move(stars));
  // Cheaper levels get more sweeps, and clusters that are fewer edges across need a smaller κ.
  constexpr double kSweepsAtFullSize = 6;
  constexpr double kMostSweeps = 200;
  const int sweeps = static_cast<int>(
      std::min(kMostSweeps, kSweepsAtFullSize * std::sqrt(top_size / coarsening.coarse().size())));
  const double coarse_kappa = std::max(std::min(sweeps / 2.0, kappa), kappa * std::pow(kept, kappa_power));
  on_best_copy(coarsening.coarse(), [&](Level<Real>& coarse) {
    coarse.set_steps(coarse_kappa);
    coarse.restart();
    coarse.sweeps(sweeps);
    coarse.set_steps(coarse_kappa);
    cycle(coarse, coarse_kappa, top_size, kappa_power);
    coarse.sweeps(sweeps);
  });
  coarsening.correct_fine();
}

}  // namespace pairfuse
