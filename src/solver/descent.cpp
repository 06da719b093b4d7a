#include "solver/descent.hpp"

#include <algorithm>
#include <cmath>

#include "base/knob.hpp"
#include "solver/coarsening.hpp"

namespace pairfuse {
namespace {

/// Calls `work` on the level itself or, if it is so small that messages would dominate, on a whole copy.
template <class Real, class Work>
void on_best_copy(Level<Real>& level, Work work) {
  const int ranks = level.graph.comm().size();
  if (ranks == 1 || level.size() > std::min(KNOB(REP, 1000) * ranks, 100000.0)) return work(level);
  Replica<Real> replica(level);
  work(replica.whole());
  replica.copy_back();
}

/// A V-cycle below `level`, whose edges' states are up to date. A sweep carries a force across one edge, and
/// this carries it across a whole cluster.
template <class Real>
void cycle(Level<Real>& level, double kappa, double top_size) {
  Aggregates stars = aggregate_stars(level.graph, level.states.data());
  const double kept = static_cast<double>(level.graph.comm().count(stars.count)) / static_cast<double>(level.graph.nodes().total());
  if (kept > KNOB(MINRED, 0.8)) return;
  Coarsening<Real> coarsening(level, std::move(stars));
  // Cheaper levels get more sweeps, and clusters that are fewer edges across need a smaller κ.
  const int sweeps = static_cast<int>(std::min(200.0, KNOB(NC, 6) * std::pow(top_size / coarsening.coarse().size(), KNOB(NA, 0.6))));
  const double coarse_kappa = std::max(KNOB(KC, 0.5) * sweeps, kappa * std::pow(kept, KNOB(KP, 0.67)));
  on_best_copy(coarsening.coarse(), [&](Level<Real>& coarse) {
    coarse.tune(coarse_kappa);
    coarse.restart();
    coarse.sweeps(sweeps);
    coarse.tune(coarse_kappa);
    cycle(coarse, coarse_kappa, top_size);
    coarse.sweeps(sweeps);
  });
  coarsening.correct_fine();
}

}  // namespace

double cold_kappa() { return KNOB(K0, 5); }

template <class Real>
Descent<Real>::Descent(Level<Real>& level, double kappa)
    : level_(level), kappa_(kappa), first_kappa_(kappa), next_cycle_(KNOB(D0, 45)), survey_(level.tune(kappa)) {
  level_.restart();
}

template <class Real>
double Descent<Real>::slack_share() const {
  return survey_.edges.slack_edges / std::max(survey_.edges.live_edges, 1.0);
}

template <class Real>
void Descent<Real>::set_kappa(double kappa) {
  level_.scale_steps(kappa / kappa_);
  kappa_ = kappa;
}

template <class Real>
void Descent<Real>::adapt_kappa() {
  // The sweep is a damped wave. With too small a κ, β creeps with its forces in balance; with too large a one,
  // the imbalance swings while β gets nowhere. Edges whose slack dwarfs the imbalance also want more.
  constexpr double kTiny = 1e-300;
  const double imbalance = survey_.nodes.imbalance + kTiny;
  const double creep = KNOB(QT, 0.67) * (survey_.nodes.movement + kTiny) / imbalance;
  const double slack = KNOB(RT, 0.2) * (std::abs(survey_.edges.fused_slack + survey_.edges.open_slack) + kTiny) / imbalance;
  const double factor = std::clamp(std::pow(creep, KNOB(QP, 0.35)) * std::pow(slack, KNOB(RP, 0.1)), KNOB(RLO, 1), KNOB(RHI, 1.8));
  set_kappa(std::clamp(kappa_ * factor, KNOB(KMIN, 3), first_kappa_ + KNOB(KG, 1.33) * static_cast<double>(sweeps_)));
}

template <class Real>
void Descent<Real>::round(std::int64_t most_sweeps, const AfterSweep& after_sweep) {
  const auto done = static_cast<double>(sweeps_);
  // If this many sweeps were not enough, some cluster is probably too wide for them.
  if (sweeps_ >= next_cycle_ && slack_share() > KNOB(S0, 0.27)) {
    set_kappa(std::max(kappa_, KNOB(KML, 1) * std::min(done, KNOB(KMM, 1e9))));
    cycle(level_, kappa_, level_.size());
    next_cycle_ = static_cast<std::int64_t>(std::min(KNOB(DG, 2) * done, done + KNOB(DM, 400)));
  }
  const auto count = std::min(most_sweeps, static_cast<std::int64_t>(std::min(KNOB(N, 8) + KNOB(NG, 0.27) * done, KNOB(NM, 60))));
  for (std::int64_t left = count; left > 0; --left) {
    level_.sweep(left > 1);
    ++sweeps_;
    if (after_sweep) after_sweep(left == 1);
  }
  survey_ = level_.tune(kappa_);
  adapt_kappa();
}

template <class Real>
Piecewise Descent<Real>::polish(double budget, double target) {
  const auto total = static_cast<double>(level_.graph.total_edges());
  const double removable = survey_.edges.slack_edges + std::max(total - survey_.edges.live_edges, 0.0);
  if (survey_.edges.slack_edges == 0 || removable < KNOB(PS, 0.33) * total) return level_.flattened();
  Aggregates clusters = aggregate_whole(level_.graph, level_.states.data());
  if (level_.graph.comm().count(clusters.count) == level_.graph.nodes().total()) return level_.flattened();
  Coarsening<Real> coarsening(level_, std::move(clusters));
  const double most_sweeps = std::min(budget * level_.size() / coarsening.coarse().size(), 2000.0);
  double kappa = std::max(KNOB(PK0, 6), KNOB(PKF, 0.3) * kappa_);
  on_best_copy(coarsening.coarse(), [&](Level<Real>& coarse) {
    Descent descent(coarse, kappa);
    if (!KNOB(PCYC, 0)) descent.next_cycle_ = 1e9;
    do {
      descent.round(std::numeric_limits<int>::max(), {});
    } while (static_cast<double>(descent.sweeps_) < most_sweeps && descent.survey_.gap() > target);
    kappa = descent.kappa_;
  });
  return coarsening.lift(Descent(coarsening.coarse(), kappa).polish(most_sweeps / 2, target));
}

template class Descent<float>;
template class Descent<double>;

}  // namespace pairfuse
