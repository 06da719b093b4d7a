#include "solver/quadratic_solver.hpp"

#include <cmath>

#include "base/vectors.hpp"
#include "solver/quadratic/capacities.hpp"

namespace pairfuse {
namespace {

/// Single precision does not reach a finer tolerance.
constexpr double kFinestSingleTolerance = 5e-7;
/// A contracted problem is cheap, so it is solved to this share of the gap that is wanted.
constexpr double kContractedShare = 0.025;
/// In a regression, the units that drift along a flat loss would draw κ below what the duals of wide clusters
/// need. So κ has a floor, at this share of its cold value, for about this many sweeps. Later the gap waits
/// for those units.
constexpr double kEarlyKappaShare = 0.3;
constexpr double kEarlySweeps = 200;
/// In a regression, an open slack of this share of the imbalance shows that the duals lag, whatever a few
/// drifting units say. κ then grows by at least the first of these factors in a round, and it never falls by
/// more than the second.
constexpr double kLaggingSlack = 0.3;
constexpr double kKappaRaise = 2;
constexpr double kKappaFall = 0.7;
/// A descent that takes longer waits for the drifting units, and κ is left to them.
constexpr std::int64_t kSteeredSweeps = 600;
/// If fused edges still have this share of F − F₀ as slack after this many sweeps, flat units are moving
/// apart faster than their duals grow, and `StepScales` raises their steps.
constexpr double kDivergingSlack = 0.03;
constexpr std::int64_t kDivergingSweeps = 300;
/// The same holds at once if F − F₀ has grown to this many times its least value at this λ, and beyond that
/// of one cluster.
constexpr double kDivergingGrowth = 3;
/// After this many sweeps, it raises them in any case.
constexpr std::int64_t kMostUnraisedSweeps = 1000;
/// Closing jumps of this share of what the tolerance allows costs next to nothing, and rounding alone may
/// have opened them.
constexpr double kTieShare = 0.01;

}  // namespace

template <class Real>
struct QuadraticSolver::State {
  State(const LocalGraph& graph, const Quadratic& quadratic, const StepScales& scales)
      : level(graph, quadratic, scales.scales()) {
    scales.apply(level);
  }

  Level<Real> level;
  std::optional<Descent<Real>> descent;
  Buffer<Real> last_beta, last_dual;  // For `changes`.
};

template <class Work>
decltype(auto) QuadraticSolver::with_state(Work&& work) const {
  return std::visit([&](const auto& held) { return work(*held); }, state_);
}

QuadraticSolver::QuadraticSolver(const Fusion& fusion, const Conditioning& conditioning,
                                 const Quadratic& quadratic, Point start, const Options& options)
    : fusion_(fusion),
      conditioning_(conditioning),
      quadratic_(quadratic),
      tolerance_(options.tol),
      scales_(fusion, options),
      suits_single_(tolerance_ >= kFinestSingleTolerance && scales_.suit_single_precision()) {
  if (!conditioning.is_identity()) conditioning.transform(quadratic, conditioned_);
  if (suits_single_) {
    state_ = std::make_unique<State<float>>(fusion.graph, conditioned(), scales_);
  } else {
    state_ = std::make_unique<State<double>>(fusion.graph, conditioned(), scales_);
  }
  set_iterate(std::move(start));
}

QuadraticSolver::~QuadraticSolver() = default;

template <class From, class To>
void QuadraticSolver::change_precision() {
  const Level<From>& from = std::get<Held<From>>(state_)->level;
  auto to = std::make_unique<State<To>>(fusion_.graph, conditioned(), scales_);
  to->level.scales = from.scales;
  std::ranges::copy(from.beta, to->level.beta.begin());
  std::ranges::copy(from.dual, to->level.dual.begin());
  to->level.shared = from.shared;
  set_capacities(to->level, [&](std::size_t edge) {
    return fusion_.penalty.type->concave ? from.capacity[edge] : lambda_ * fusion_.weights[edge];
  });
  state_ = std::move(to);
  stepped_lambda_ = 0;
}

void QuadraticSolver::begin(double lambda, const Capacities& capacities) {
  // After a step of λ this small, the steps and the forces still hold, unless many such have added up.
  constexpr double kSmallStep = 1.1;
  constexpr double kMostSmallSteps = 2;
  // The share, on a log scale, of the last λ's κ in the next one's.
  constexpr double kKappaMemory = 0.7;
  // Among wide clusters, a longer step of λ merges them and hardly changes the flows within them, so the
  // duals and κ are best left as they are.
  constexpr double kLongStep = 2;
  const bool resumes = std::exchange(is_loaded_, false) && lambda == lambda_;
  if (suits_single_ && state_.index() == 1 && !resumes && --double_solves_left_ < 0)
    change_precision<double, float>();
  const bool keeps_steps = kappa_ > 0 && !capacities && !has_stale_steps_ && lambda < kSmallStep * lambda_ &&
                           lambda < kMostSmallSteps * stepped_lambda_;
  const bool keeps_duals = resumes || (quadratic_.shape.curvature == Curvature::isotropic &&
                                       kappa_ > kWideKappa && lambda > kLongStep * lambda_);
  const double kappa =
      keeps_duals ? kappa_ : std::pow(kColdKappa, 1 - kKappaMemory) * std::pow(kappa_, kKappaMemory);
  next_cluster_move_ = 2 * kWholeRound;
  least_excess_ = gap_at_cluster_move_ = std::numeric_limits<double>::infinity();
  const double last_lambda = std::exchange(lambda_, lambda);
  with_state([&](auto& state) {
    auto& level = state.level;
    if (!keeps_steps && scales_.set_lambda(lambda)) {
      level.scales = scales_.scales();
      scales_.apply(level);
    }
    if (!keeps_steps && !keeps_duals && last_lambda > 0) grow_duals(level, lambda / last_lambda);
    if (capacities) {
      const std::vector<double> values = capacities_at_iterate(level, capacities);
      set_capacities(level, [&](std::size_t edge) { return values[edge]; });
    } else {
      set_capacities(
          level, [&, weights = fusion_.weights.data()](std::size_t edge) { return lambda * weights[edge]; });
    }
    if (keeps_steps) state.descent.emplace(level, kappa, kappa_, residuals_);
  });
  if (!keeps_steps) begin_with_new_steps(kappa);
}

void QuadraticSolver::begin_with_new_steps(double kappa) {
  // From nothing, a long first step takes most duals to their bounds, where most of them belong.
  constexpr double kColdPush = 4;
  stepped_lambda_ = lambda_;
  has_stale_steps_ = false;
  with_state([&](auto& state) {
    state.level.set_base_steps();
    const double cold_kappa = std::max(kColdKappa, 2 * scales_.cluster_width(state.level));
    early_kappa_ = quadratic_.shape.curvature == Curvature::dense
                       ? std::max(kEarlyKappaShare * cold_kappa, kColdKappa)
                       : 0;
    kappa_ == 0 ? state.descent.emplace(state.level, cold_kappa, kColdPush)
                : state.descent.emplace(state.level, std::max(kappa, early_kappa_));
    residuals_ = state.descent->residuals();
  });
}

double QuadraticSolver::least_kappa() const {
  const double least = scales_.scales().least_kappa;
  if (early_kappa_ == 0 || sweeps() > kSteeredSweeps) return least;
  const double age = static_cast<double>(sweeps()) / kEarlySweeps;
  const bool duals_lag = residuals_.edges.open_slack > kLaggingSlack * residuals_.nodes.imbalance;
  return std::max(
      {least, early_kappa_ / (1 + std::pow(age, 4)), (duals_lag ? kKappaRaise : kKappaFall) * kappa_});
}

void QuadraticSolver::round(std::int64_t most_sweeps, const std::function<void(bool last)>& after_sweep) {
  constexpr double kSolvedShare = 0.25;  // Of the tolerance: small enough for a check to follow.
  with_state([&](auto& state) {
    state.level.scales.least_kappa = least_kappa();
    state.descent->round(most_sweeps, [&](bool last) {
      if (state.descent->is_solved()) residuals_ = state.descent->residuals();
      after_sweep(last);
      if (last && has_stale_steps_) state.level.set_base_steps();
    });
    const bool has_changed = std::exchange(has_stale_steps_, false);
    residuals_ = state.descent->residuals();
    kappa_ = state.descent->kappa();
    const double scale = std::max(residuals_.scale(), fusion_.least_scale);
    gap_ = state.descent->attainable_gap();
    // After an exact step, what the measures show is rounding along flat directions.
    if (state.descent->is_solved() && !has_changed) gap_ = std::min(gap_, kSolvedShare * tolerance_ * scale);
    least_excess_ = std::min(least_excess_, scale);
    const bool diverges =
        scale > std::max(kDivergingGrowth * least_excess_, fusion_.error_scale(fusion_.fused_objective)) ||
        (sweeps() > kDivergingSweeps && residuals_.edges.fused_slack > kDivergingSlack * scale);
    if (diverges || sweeps() > kMostUnraisedSweeps) scales_.raise_flat_steps();
    const auto nodes = static_cast<double>(fusion_.graph.nodes().total());
    state.level.scales.tie = kTieShare * std::sqrt(tolerance_ * scale / (fusion_.mean_curvature * nodes));
  });
}

void QuadraticSolver::move_clusters() {
  // A move unsettles the duals, so the waits between them grow, and faster if the last one did not help.
  constexpr double kSpacing = 1.2;
  constexpr double kSpacingInVain = 2;
  constexpr double kBudget = 8;
  const auto done = static_cast<double>(sweeps());
  if (done < next_cluster_move_ || residuals_.nodes.imbalance <= residuals_.edges.open_slack) return;
  const bool has_helped = residuals_.open_gap() < std::exchange(gap_at_cluster_move_, residuals_.open_gap());
  next_cluster_move_ = (has_helped ? kSpacing : kSpacingInVain) * done;
  if (!has_helped) return;
  with_state([&](auto& state) {
    static_cast<void>(state.descent->polish(kBudget, kContractedShare * residuals_.open_gap(), false));
    state.descent->adopt_polish();
  });
}

std::int64_t QuadraticSolver::sweeps() const {
  return with_state([](const auto& state) { return state.descent->sweeps(); });
}

Point QuadraticSolver::iterate() const {
  Point point(fusion_.graph.padded_nodes(), quadratic_.shape);
  with_state([&](const auto& state) {
    std::ranges::copy(state.level.beta, point.beta[0]);
    point.shared = state.level.shared;
  });
  conditioning_.to_original(point);
  return point;
}

void QuadraticSolver::set_iterate(Point point) {
  conditioning_.to_conditioned(point);
  with_state([&](auto& state) {
    copy_row(state.level.beta.data(), point.beta[0], fusion_.graph.owned() * state.level.stride);
    state.level.shared = point.shared;
  });
}

void QuadraticSolver::renew_quadratic() {
  if (!conditioning_.is_identity()) conditioning_.transform(quadratic_, conditioned_);
  with_state([&](auto& state) { scales_.apply(state.level); });
  has_stale_steps_ = true;
}

void QuadraticSolver::reweight(const Capacities& capacities) {
  with_state(
      [&](auto& state) { rescale_edges(state.level, capacities_at_iterate(state.level, capacities)); });
  has_stale_steps_ = true;
}

Partition QuadraticSolver::components_of(EdgeState least) const {
  return with_state([&](const auto& state) {
    return components(fusion_.graph, [&](std::size_t edge) { return state.level.states[edge] >= least; });
  });
}

Candidate QuadraticSolver::candidate(double budget, double scale) {
  constexpr double kFarOff = 4;
  constexpr double kNearMiss = 2.5;
  const double target = kContractedShare * tolerance_ * scale;
  return with_state([&](auto& state) {
    const auto certified = [&](Piecewise estimate) {
      conditioning_.to_original(estimate.point);
      return certify(fusion_, quadratic_, lambda_, std::move(estimate), state.level.dual.data());
    };
    const auto smooth = [&] { return state.descent->smooth_duals(tolerance_ * scale / 2); };
    Piecewise polished = state.descent->polish(budget, target, false);
    const bool has_smoothed = smooth();
    Candidate best = certified(std::move(polished));
    // After a near miss, more smoothing costs less than another polish.
    if (has_smoothed && best.gap > tolerance_ && best.gap < kNearMiss * tolerance_ && smooth())
      best = certify(fusion_, quadratic_, lambda_, std::move(best.estimate), state.level.dual.data());
    // If the iterate itself is near enough, and its flattened form far off, too much was fused.
    const double raw_gap = residuals_.gap() / scale;
    if (raw_gap < tolerance_ && best.gap > std::max(tolerance_, kFarOff * raw_gap))
      best = certified(state.descent->polish(budget, target, true));
    return best;
  });
}

void QuadraticSolver::adopt_candidate(bool adopts) {
  with_state([&](auto& state) { adopts ? state.descent->adopt_polish() : state.descent->drop_polish(); });
}

bool QuadraticSolver::is_down_to_rounding() const {
  constexpr double kFewUnits = 10 * std::numeric_limits<float>::epsilon();
  return state_.index() == 0 &&
         residuals_.displacement.primal <= kFewUnits * kFewUnits * residuals_.displacement.size;
}

bool QuadraticSolver::raise_precision() {
  if (state_.index() == 1) return false;
  double_solves_left_ = std::exchange(next_double_solves_, 2 * next_double_solves_ + 2);
  change_precision<float, double>();
  State<double>& state = *std::get<Held<double>>(state_);
  state.level.set_base_steps();
  state.descent.emplace(state.level, kappa_);
  next_cluster_move_ = 0;
  return true;
}

void QuadraticSolver::reset(Point start) {
  suits_single_ = false;
  renew_quadratic();
  state_ = std::make_unique<State<double>>(fusion_.graph, conditioned(), scales_);
  set_iterate(std::move(start));
  kappa_ = 0;
}

std::array<double, 2> QuadraticSolver::changes() {
  const LocalGraph& graph = fusion_.graph;
  std::array<double, 2> squares{};
  with_state([&](auto& state) {
    const auto& level = state.level;
    const auto last_dual = std::exchange(state.last_dual, level.dual);
    const auto last_beta = std::exchange(state.last_beta, level.beta);
    if (last_beta.empty()) return;
    for (std::size_t k = 0; k < graph.edges() * level.stride; ++k) {
      const std::size_t edge = k / level.stride;
      if (level.step[edge] > 0)
        squares[0] += graph.share(edge) * std::pow((level.dual[k] - last_dual[k]) / level.step[edge], 2);
    }
    for (std::size_t k = 0; k < graph.owned() * level.stride; ++k)
      squares[1] += std::pow(level.beta[k] - last_beta[k], 2);
  });
  fusion_.comm().sum(squares);
  const auto p = static_cast<double>(quadratic_.shape.p);
  return {std::sqrt(squares[0] / std::max(1.0, p * static_cast<double>(graph.total_edges()))),
          std::sqrt(squares[1] / (p * static_cast<double>(graph.nodes().total())))};
}

double QuadraticSolver::objective(const Point& point) const {
  Point at(fusion_.graph.padded_nodes(), quadratic_.shape);
  copy_row(at.beta[0], point.beta[0], fusion_.graph.owned() * at.beta.columns());
  at.shared = point.shared;
  return with_state(
      [&](const auto& state) { return objective_at(fusion_, lambda_, at, state.level.dual.data()); });
}

void QuadraticSolver::transfer(StateArchive& archive, double lambda) {
  std::array<double, 2> numbers{kappa_, state_.index() == 0 ? 1.0 : 0.0};
  archive.numbers("kappa", numbers);
  Point point = iterate();
  archive.nodes("beta", point.beta[0]);
  archive.numbers("shared", point.shared);
  if (archive.is_loading()) {
    if (state_.index() == 0 && numbers[1] == 0) change_precision<float, double>();
    set_iterate(std::move(point));
    constexpr double kMostKappa = 1e9;  // Only a damaged file has more.
    kappa_ = std::clamp(numbers[0], kLeastKappa, kMostKappa);
    lambda_ = lambda;
    is_loaded_ = true;
  }
  with_state([&](auto& state) { archive.edges("dual", state.level.dual.data()); });
}

std::size_t QuadraticSolver::bytes_per_node() const {
  return quadratic_.shape.stride() * (state_.index() == 0 ? sizeof(float) : sizeof(double));
}

}  // namespace pairfuse
