#include "solver/quadratic/descent.hpp"

#include <algorithm>
#include <cmath>

#include "solver/quadratic/cycle.hpp"

namespace pairfuse {
namespace {

/// How boldly κ grows and cycles follow each other.
struct Pace {
  double dual_weight;         ///< κ aims at a primal displacement of this many times the dual one.
  double kappa_per_sweep;     ///< The most by which it grows.
  double coarse_power;        ///< A coarse level's κ falls as this power of its share of the nodes.
  std::int64_t longest_wait;  ///< The most sweeps between cycles.
  double repeat_gain;         ///< A cycle that cuts the gap by this factor is repeated at once.
};
/// With equal curvature in all directions, long dual steps find the clusters soonest, and the ripples that
/// they leave can be smoothed away.
constexpr Pace kIsotropicPace{10, 20, 0.75, 90, 4};
/// Otherwise an imbalance along a flat direction takes about κ sweeps to die away, so a κ far beyond the
/// sweeps so far cannot pay.
constexpr Pace kGeneralPace{1.5, 2, 0.5, std::numeric_limits<int>::max(),
                            std::numeric_limits<double>::infinity()};

/// But a wide cluster has curvature in all directions, so it too gains from frequent cycles.
constexpr Pace kWidePace{kGeneralPace.dual_weight, kGeneralPace.kappa_per_sweep, kIsotropicPace.coarse_power,
                         kIsotropicPace.longest_wait, kIsotropicPace.repeat_gain};

template <class Real>
const Pace& pace_of(const Level<Real>& level, bool has_wide_clusters) {
  if (level.is_isotropic()) return kIsotropicPace;
  return has_wide_clusters ? kWidePace : kGeneralPace;
}

/// The factor by which n smoothing sweeps cut the imbalance is about n times this.
constexpr double kSmoothingGain = 0.5;

}  // namespace

template <class Real>
Descent<Real>::Descent(Level<Real>& level, double kappa, double first_push)
    : level_(level),
      kappa_(kappa),
      first_kappa_(std::max(kappa, kLeastIsotropicKappa)),
      residuals_(level.set_steps(kappa * first_push)) {
  level_.restart();
  level_.scale_steps(1 / first_push);
}

template <class Real>
Descent<Real>::Descent(Level<Real>& level, double kappa, double last_kappa, const Residuals& last_residuals)
    : level_(level),
      kappa_(kappa),
      first_kappa_(std::max(kappa, kLeastIsotropicKappa)),
      residuals_(last_residuals) {
  level_.scale_steps(kappa / last_kappa);
}

template <class Real>
void Descent<Real>::round(std::int64_t most_sweeps, const AfterSweep& after_sweep) {
  // A round adds this share to the sweeps so far, so that few are spent after the gap is met.
  constexpr std::int64_t kRoundPercent = 27;
  constexpr std::int64_t kLongestRound = 32;
  constexpr std::int64_t kFirstDamping = 200;
  polished_.reset();
  is_solved_ = false;
  if (try_exact_step(after_sweep)) return;
  const bool cycles = is_cycle_due();
  if (cycles) {
    averaged_ = 0;
    release(mean_beta_);
    release(mean_dual_);
    cycle(level_, kappa_, level_.size(), pace_of(level_, has_wide_clusters_).coarse_power);
    last_cycle_ = sweeps_;
  }
  const auto relaxation = static_cast<Real>(cycles ? kMildRelaxation : kFullRelaxation);
  const std::int64_t stretch = round_stretch(level_.quadratic.shape);
  const std::int64_t count =
      std::min({most_sweeps, stretch * kWholeRound + sweeps_ * kRoundPercent / 100, stretch * kLongestRound});
  if (!level_.scales.is_traced) level_.sweeps(std::max<std::int64_t>(count, 0), relaxation);
  for (std::int64_t left = count; left > 0; --left) {
    if (level_.scales.is_traced) level_.sweep(left > 1 ? relaxation : 1);
    ++sweeps_;
    if (after_sweep) after_sweep(left == 1);
  }
  const double before = residuals_.gap();
  residuals_ = level_.set_steps(kappa_);
  if (cycles) cycle_gain_ = before / residuals_.gap();
  adapt_kappa();
  // A few flat units can draw κ up too, so most edges must also be slack.
  constexpr double kWideSlackShare = 0.7;
  const EdgeSums& edges = residuals_.edges;
  has_wide_clusters_ = (has_wide_clusters_ || kappa_ > kWideKappa) &&
                       edges.slack_edges > kWideSlackShare * static_cast<double>(level_.graph.total_edges());
  if (sweeps_ > kFirstDamping) try_average();
}

template <class Real>
bool Descent<Real>::is_cycle_due() const {
  // Many sweeps, or a large κ, mean that some cluster is many edges across. A cycle unsettles the edges that
  // are near their bounds, so each waits as long again as the last.
  constexpr std::int64_t kManySweeps = 45;
  constexpr double kLargeKappa = 30;
  constexpr double kLeastSlackShare = 0.27;
  // Coarse levels are irregular, so on a grid a cycle costs about this many sweeps. Wide clusters are worth
  // it.
  constexpr std::int64_t kLeastPeriodicWait = 40;
  if (level_.is_periodic() && first_kappa_ < kWideKappa && sweeps_ < last_cycle_ + kLeastPeriodicWait)
    return false;
  const Pace& pace = pace_of(level_, has_wide_clusters_);
  const bool is_time = last_cycle_ > 0 ? sweeps_ >= last_cycle_ + std::min(last_cycle_, pace.longest_wait) ||
                                             cycle_gain_ > pace.repeat_gain
                                       : sweeps_ >= kManySweeps || (sweeps_ > 0 && kappa_ > kLargeKappa);
  return is_time && residuals_.edges.slack_edges > kLeastSlackShare * residuals_.edges.live_edges;
}

template <class Real>
bool Descent<Real>::try_exact_step(const AfterSweep& after_sweep) {
  const auto sweeps = static_cast<double>(sweeps_);
  if (!exact_steps_.is_due(level_, sweeps)) return false;
  if (!solve_exactly(level_, std::min(residuals_.scale(), level_.scales.largest_scale))) {
    exact_steps_.failed(sweeps);
    return false;
  }
  is_solved_ = true;
  averaged_ = 0;
  last_cycle_ = sweeps_;
  level_.restart(0);
  residuals_ = level_.set_steps(kappa_);
  const double exact_gap = residuals_.gap();
  // It counts as a sweep. Real ones would only add rounding to the duals.
  ++sweeps_;
  if (after_sweep) {
    after_sweep(true);
    residuals_ = level_.set_steps(kappa_);
  }
  exact_steps_.taken(sweeps, exact_gap, residuals_.gap());
  return true;
}

template <class Real>
double Descent<Real>::most_smoothing_sweeps() const {
  constexpr double kSmoothKappa = 40;  // Below it the sweeps smooth the duals by themselves.
  constexpr double kShareOfSweeps = 0.4;
  constexpr double kFewest = 12;
  constexpr double kMost = 200;
  if (kappa_ < kSmoothKappa || !(level_.is_isotropic() || has_wide_clusters_) || level_.scales.fixed_step > 0)
    return 0;
  return std::clamp(kShareOfSweeps * static_cast<double>(sweeps_), kFewest, kMost);
}

template <class Real>
double Descent<Real>::attainable_gap() const {
  return residuals_.edges.open_slack +
         residuals_.nodes.imbalance / std::max(kSmoothingGain * most_smoothing_sweeps(), 1.0);
}

template <class Real>
bool Descent<Real>::smooth_duals(double target) {
  // Smoothing is worth a try even if it is likely to fall short by this factor.
  constexpr double kMostShortfall = 3;
  // n sweeps damp the most at a κ of about this share of n, since an imbalance dies away in about κ sweeps.
  constexpr double kKappaPerSweep = 0.3;
  constexpr double kRelaxation = 1.5;
  constexpr double kFewestSweeps = 4;
  const double wanted = residuals_.nodes.imbalance / target / kSmoothingGain;
  const double most = most_smoothing_sweeps();
  if (!(residuals_.nodes.imbalance > target && wanted < kMostShortfall * most)) return false;
  const double sweeps = std::clamp(wanted, kFewestSweeps, most);
  const double kappa = std::max(kKappaPerSweep * sweeps, kColdKappa);
  Buffer<Real> beta = level_.beta;
  std::vector<double> shared = level_.shared;
  level_.scale_steps(kappa / kappa_);
  level_.sweeps(static_cast<std::size_t>(sweeps), static_cast<Real>(kRelaxation));
  level_.scale_steps(kappa_ / kappa);
  level_.beta = std::move(beta);
  level_.shared = std::move(shared);
  return true;
}

template <class Real>
void Descent<Real>::adapt_kappa() {
  // With too small a κ the duals creep a long way behind β, and with too large a one the reverse. The
  // response softens with time, or the changes themselves would keep the iterate from settling.
  const Displacement& displacement = residuals_.displacement;
  if (!(displacement.dual + displacement.primal > 0)) return;
  const auto sweeps = static_cast<double>(sweeps_);
  constexpr double kFirstResponse = 0.35;
  constexpr double kLeastResponse = 0.05;
  constexpr double kSweepsToHalveIt = 500;
  constexpr double kLargestChange = 4;
  const Pace& pace = pace_of(level_, has_wide_clusters_);
  const double response = std::max(kFirstResponse / (1 + sweeps / kSweepsToHalveIt), kLeastResponse);
  const double factor =
      std::clamp(std::pow(pace.dual_weight * displacement.dual / displacement.primal, response),
                 1 / kLargestChange, kLargestChange);
  // A floor that is being raised can pass the ceiling, which then holds.
  const double ceiling = first_kappa_ + pace.kappa_per_sweep * sweeps;
  const double kappa = std::min(std::max(kappa_ * factor, level_.scales.least_kappa), ceiling);
  level_.scale_steps(kappa / kappa_);
  kappa_ = kappa;
}

template <class Real>
void Descent<Real>::try_average() {
  // Where the loss is flat, nothing damps a slow oscillation of the iterate about the optimum, but its mean
  // is at rest.
  mean_beta_.resize(level_.beta.size(), 0);
  mean_dual_.resize(level_.dual.size(), 0);
  const Real share = 1 / static_cast<Real>(++averaged_);
  const auto add = [&](Buffer<Real>& mean, const Buffer<Real>& values) {
    for (std::size_t k = 0; k < mean.size(); ++k) mean[k] += share * (values[k] - mean[k]);
  };
  add(mean_beta_, level_.beta);
  add(mean_dual_, level_.dual);
  // The mean is tried after this many rounds, and one more for so many sweeps, since the late modes are
  // slower.
  constexpr std::int64_t kLeastRounds = 4;
  constexpr std::int64_t kSweepsPerRound = 400;
  constexpr double kWorthwhileShare = 0.8;  // Of the gap.
  if (averaged_ < kLeastRounds + sweeps_ / kSweepsPerRound) return;
  averaged_ = 0;
  const auto exchange = [&] {
    level_.beta.swap(mean_beta_);
    level_.dual.swap(mean_dual_);
    level_.restart();
    level_.sweeps(1);
    return level_.set_steps(kappa_);
  };
  const Residuals at_mean = exchange();
  residuals_ = at_mean.gap() < kWorthwhileShare * residuals_.gap() ? at_mean : exchange();
}

template <class Real>
Piecewise Descent<Real>::polish(double budget, double target, bool strict) {
  constexpr double kLeastRemovedShare = 1.0 / 3;
  constexpr double kMostSweeps = 2000;
  constexpr double kCoarseKappaShare = 0.3;  // Contracted clusters are fewer edges across.
  constexpr double kNextBudgetShare = 0.7;   // For the polish of the contracted problem.
  const auto as_it_is = [&] {
    return level_.flattened(strict ? std::max(residuals_.gap(), target)
                                   : std::numeric_limits<double>::infinity());
  };
  const auto total = static_cast<double>(level_.graph.total_edges());
  const double removable = residuals_.edges.slack_edges + std::max(total - residuals_.edges.live_edges, 0.0);
  if (is_solved_ || residuals_.edges.slack_edges == 0 || removable < kLeastRemovedShare * total)
    return as_it_is();
  Aggregates clusters = aggregate_whole(level_.graph, level_.states.data());
  if (level_.graph.comm().count(clusters.count) == level_.graph.nodes().total()) return as_it_is();

  level_.release_scratch();
  Coarsening<Real>& coarsening = polished_.emplace(level_, std::move(clusters));
  const double most_sweeps = std::min(budget * level_.size() / coarsening.coarse().size(), kMostSweeps);
  double kappa = std::max(std::min(kColdKappa, 2 * kappa_), kCoarseKappaShare * kappa_);
  on_best_copy(coarsening.coarse(), [&](Level<Real>& coarse) {
    Descent descent(coarse, kappa);
    do {
      descent.round(std::numeric_limits<int>::max(), {});
    } while (static_cast<double>(descent.sweeps_) < most_sweeps && descent.residuals_.gap() > target &&
             !descent.is_solved_);
    kappa = descent.kappa_;
  });
  Descent settled(coarsening.coarse(), kappa);
  Piecewise best = settled.polish(kNextBudgetShare * most_sweeps, target, strict);
  settled.adopt_polish();
  return coarsening.lift(std::move(best));
}

template <class Real>
void Descent<Real>::adopt_polish() {
  if (polished_) polished_->correct_fine();
  polished_.reset();
}

template class Descent<float>;
template class Descent<double>;

}  // namespace pairfuse
