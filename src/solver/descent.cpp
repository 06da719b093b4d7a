#include "solver/descent.hpp"

#include <algorithm>
#include <cmath>

#include "base/knob.hpp"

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
  WORK(6 * level.size());
  Coarsening<Real> coarsening(level, std::move(stars));
  // Cheaper levels get more sweeps, and clusters that are fewer edges across need a smaller κ.
  const int sweeps = static_cast<int>(std::min(200.0, KNOB(NC, 6) * std::pow(top_size / coarsening.coarse().size(), KNOB(NA, 0.6))));
  const double coarse_kappa = std::max(std::min(KNOB(KC, 0.5) * sweeps, kappa), kappa * std::pow(kept, KNOB(KP, 0.67)));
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
Descent<Real>::Descent(Level<Real>& level, double kappa, double first_push)
    : level_(level), kappa_(kappa), next_cycle_(KNOB(D0, 45)), survey_(level.tune(kappa * first_push)) {
  level_.restart();
  level_.scale_steps(1 / first_push);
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
  // With too small a κ the duals creep a long way behind β, and with too large a one the reverse. The response
  // softens with time, or the changes themselves would keep the iterate from settling.
  const Travel& travel = survey_.travel;
  if (!(travel.dual + travel.primal > 0)) return;
  const double response = std::max(KNOB(PDP, 0.3) / (1 + static_cast<double>(sweeps_) / KNOB(PDD, 500)), KNOB(PDF, 0.05));
  const double factor = std::clamp(std::pow(KNOB(PDT, 1.5) * travel.dual / travel.primal, response), KNOB(PDL, 0.25), KNOB(PDH, 4));
  const double least = level_.quadratic.shape.curvature == Curvature::isotropic ? KNOB(KMIN, 3) : 1e-6;
  set_kappa(std::clamp(kappa_ * factor, least, 1e5));
}

template <class Real>
void Descent<Real>::damp_swings() {
  // Where the loss is flat, nothing damps a slow swing of the iterate about the optimum, but its mean is at rest.
  mean_beta_.resize(level_.beta.size(), 0);
  mean_dual_.resize(level_.dual.size(), 0);
  const Real share = 1 / static_cast<Real>(++averaged_);
  const auto add = [&](Buffer<Real>& mean, const Buffer<Real>& values) {
    for (std::size_t k = 0; k < mean.size(); ++k) mean[k] += share * (values[k] - mean[k]);
  };
  add(mean_beta_, level_.beta);
  add(mean_dual_, level_.dual);
  if (averaged_ < KNOB(AVN, 3) + static_cast<double>(sweeps_) / KNOB(AVG, 400)) return;
  averaged_ = 0;
  const auto exchange = [&] {
    level_.beta.swap(mean_beta_);
    level_.dual.swap(mean_dual_);
    level_.restart();
    level_.sweeps(1);
    return level_.tune(kappa_);
  };
  const Survey at_mean = exchange();
  survey_ = at_mean.gap() < KNOB(AVR, 0.8) * survey_.gap() ? at_mean : exchange();
}

template <class Real>
void Descent<Real>::round(std::int64_t most_sweeps, const AfterSweep& after_sweep) {
  polished_.reset();
  const auto done = static_cast<double>(sweeps_);
  // If this many sweeps were not enough, some cluster is probably too wide for them.
  if (sweeps_ >= next_cycle_ && slack_share() > KNOB(S0, 0.27)) {
    set_kappa(std::max(kappa_, (level_.quadratic.shape.curvature == Curvature::isotropic ? KNOB(KML, 1) : KNOB(KMLA, 0)) * std::min(done, KNOB(KMM, 1e9))));
    cycle(level_, kappa_, level_.size());
    averaged_ = 0;
    next_cycle_ = static_cast<std::int64_t>(std::min(KNOB(DG, 2) * done, done + KNOB(DM, 1e9)));
  }
  const auto count = std::min(most_sweeps, static_cast<std::int64_t>(std::min(KNOB(N, 8) + KNOB(NG, 0.27) * done, KNOB(NM, 32))));
  for (std::int64_t left = count; left > 0; --left) {
    level_.sweep(left > 1);
    ++sweeps_;
    if (after_sweep) after_sweep(left == 1);
  }
  survey_ = level_.tune(kappa_);
  adapt_kappa();
  if (sweeps_ > KNOB(AV0, 200)) damp_swings();
}

template <class Real>
Piecewise Descent<Real>::polish(double budget, double target, EdgeState joining) {
  const auto total = static_cast<double>(level_.graph.total_edges());
  const double removable = survey_.edges.slack_edges + std::max(total - survey_.edges.live_edges, 0.0);
  if (survey_.edges.slack_edges == 0 || removable < KNOB(PS, 0.33) * total) return level_.flattened(joining);
  Aggregates clusters = aggregate_whole(level_.graph, level_.states.data());
  if (level_.graph.comm().count(clusters.count) == level_.graph.nodes().total()) return level_.flattened(joining);
  WORK(5 * level_.size());
  Coarsening<Real>& coarsening = polished_.emplace(level_, std::move(clusters));
  const double most_sweeps = std::min(budget * level_.size() / coarsening.coarse().size(), 2000.0);
  double kappa = std::max(std::min(KNOB(PK0, 10), kappa_ * 2), KNOB(PKF, 0.3) * kappa_);
  on_best_copy(coarsening.coarse(), [&](Level<Real>& coarse) {
    Descent descent(coarse, kappa);
    if (!KNOB(PCYC, 0)) descent.next_cycle_ = 1e9;
    do {
      descent.round(std::numeric_limits<int>::max(), {});
    } while (static_cast<double>(descent.sweeps_) < most_sweeps && descent.survey_.gap() > target);
    kappa = descent.kappa_;
  });
  Descent settled(coarsening.coarse(), kappa);
  Piecewise best = settled.polish(most_sweeps * KNOB(PH, 0.5), target, joining);
  if (KNOB(FEED2, 1)) settled.adopt_polish();
  return coarsening.lift(std::move(best));
}

template <class Real>
void Descent<Real>::adopt_polish() {
  if (polished_) {
    polished_->correct_fine();
  }
  polished_.reset();
}

template class Descent<float>;
template class Descent<double>;

}  // namespace pairfuse
