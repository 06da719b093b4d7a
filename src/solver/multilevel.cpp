#include <cmath>

#include "solver/quadratic/check_schedule.hpp"
#include "solver/quadratic/descent.hpp"
#include "solver/solver.hpp"
#include "solver/surrogate.hpp"
#include "solver/tracer.hpp"

namespace pairfuse {
namespace {

/// True if a whole round has moved β by no more than a few units in single precision's last place.
bool is_down_to_rounding(const Travel& travel) {
  return travel.primal <= std::pow(10 * std::numeric_limits<float>::epsilon(), 2) * travel.size;
}

bool suits_single_precision(const Fusion& fusion, double tolerance) {
  constexpr double kFinestTolerance = 5e-7;
  const auto in_range = [](double scale) { return scale > 1e-7 && scale < 1e7; };
  return tolerance >= kFinestTolerance && in_range(fusion.spread) && in_range(fusion.mean_curvature) &&
         in_range(fusion.spread * fusion.mean_curvature);
}

template <class From, class To>
void change_precision(std::unique_ptr<Surrogate<From>>& from, std::unique_ptr<Surrogate<To>>& to) {
  to = std::make_unique<Surrogate<To>>(std::move(*from));
  from.reset();
}

/// The default method. Sweeps run in single precision for as long as that can reach the tolerance;
/// the certificate is always in double.
class Multilevel : public Solver {
 public:
  Multilevel(const Fusion& fusion, Monitor& monitor)
      : fusion_(fusion),
        monitor_(monitor),
        tolerance_(monitor.options().tol),
        suits_single_(suits_single_precision(fusion, tolerance_)) {
    const double fixed_step = monitor.options().rho.value_or(0) / 2;
    if (suits_single_) {
      single_ = std::make_unique<Surrogate<float>>(fusion, fixed_step);
    } else {
      double_ = std::make_unique<Surrogate<double>>(fusion, fixed_step);
    }
  }

  Solution solve(double lambda) override {
    std::int64_t iterations = monitor_.starting_iterations();
    if (suits_single_ && double_ && loaded_lambda_ != lambda && --double_solves_left_ < 0)
      change_precision(double_, single_);
    std::optional<Solution> solution = single_
                                           ? descend(*single_, begin(*single_, lambda), lambda, iterations)
                                           : descend(*double_, begin(*double_, lambda), lambda, iterations);
    if (!solution) {
      double_solves_left_ = std::exchange(next_double_solves_, 2 * next_double_solves_ + 2);
      change_precision(single_, double_);
      solution = descend(*double_, {double_->level(), kappa_}, lambda, iterations);
    }
    // Along a fine path, a λ may need fewer sweeps than a round has.
    first_round_ = std::clamp<std::int64_t>(
        iterations <= first_round_ ? first_round_ / 2 : iterations * 2 / 3, 2, kWholeRound);
    return std::move(solution.value());
  }

  void transfer(StateArchive& archive, double lambda) override {
    std::array<double, 2> numbers{kappa_, single_ ? 1.0 : 0.0};
    archive.numbers("kappa", numbers);
    if (archive.is_loading()) {
      kappa_ = std::clamp(numbers[0], 1e-6, 1e9);
      loaded_lambda_ = lambda;
      if (single_ && numbers[1] == 0) change_precision(single_, double_);
    }
    single_ ? single_->transfer(archive, lambda) : double_->transfer(archive, lambda);
  }

  [[nodiscard]] std::size_t bytes_per_node() const override {
    return fusion_.model.shape().stride() * (single_ ? sizeof(float) : sizeof(double));
  }

 private:
  template <class Real>
  Descent<Real> begin(Surrogate<Real>& surrogate, double lambda) {
    if (std::exchange(loaded_lambda_, std::nullopt) == lambda) return {surrogate.level(), kappa_};
    const bool goes_on = surrogate.set_lambda(lambda);
    // From nothing, a long first step takes most duals to their bounds, where most of them belong.
    if (kappa_ == 0) return {surrogate.level(), std::max(kColdKappa, 2 * mean_carry(surrogate.level())), 4};
    const double kappa = std::pow(kColdKappa, 0.3) * std::pow(kappa_, 0.7);
    if (goes_on) return {surrogate.level(), kappa, kappa_, last_survey_};
    return {surrogate.level(), kappa};
  }

  /// How many times across the data a node's edges could carry it, which is about how many edges wide
  /// clusters get.
  template <class Real>
  [[nodiscard]] double mean_carry(const Level<Real>& level) const {
    constexpr std::size_t kSpacing = 7;
    constexpr double kMostPerEdge = 50;
    double sum = 0;
    for (std::size_t edge = 0; edge < level.graph.edges(); edge += kSpacing) {
      sum += level.graph.share(edge) *
             std::min(level.capacity[edge] / (fusion_.mean_curvature * fusion_.spread), kMostPerEdge);
    }
    return 2 * kSpacing * fusion_.comm().sum(sum) / static_cast<double>(level.graph.nodes().total());
  }

  /// The certified point that the iterate leads to. `scale` is about F − F₀.
  template <class Real>
  Candidate best_candidate(Descent<Real>& descent, Level<Real>& level, double lambda, std::int64_t iterations,
                           double scale) const {
    const auto certified = [&](Piecewise point) {
      return certify(fusion_, level.quadratic, lambda, std::move(point), level.dual.data());
    };
    const double budget = 2 + static_cast<double>(iterations) / 6;
    Piecewise polished = descent.polish(budget, tolerance_ * scale / 40, false);
    descent.smooth_duals(tolerance_ * scale / 2);
    Candidate candidate = certified(std::move(polished));
    // If the iterate itself is near enough, and its flattened form far off, too much was fused.
    const double raw_gap = descent.survey().gap() / scale;
    if (raw_gap < tolerance_ && candidate.gap > std::max(tolerance_, 4 * raw_gap))
      candidate = certified(descent.polish(budget, tolerance_ * scale / 40, true));
    // Where the loss is flat, the polish can carry a cluster far beyond where the expansion holds.
    if (fusion_.model.is_quadratic() ||
        candidate.gap <= std::max(tolerance_, 100 * descent.survey().open_gap() / scale))
      return candidate;
    Candidate unpolished = certified(level.flattened(std::numeric_limits<double>::infinity()));
    if (unpolished.objective >= candidate.objective) return candidate;
    descent.drop_polish();
    return unpolished;
  }

  [[nodiscard]] std::int64_t longest_round(std::int64_t iterations) const {
    // A concave penalty's slopes are taken anew after each round, and it is they that are slow to settle.
    constexpr std::int64_t kConcaveRound = 12;
    const std::int64_t left = monitor_.options().max_iterations - iterations;
    if (iterations < kWholeRound) return std::min(left, std::max(first_round_, 2 * iterations));
    return fusion_.penalty.type->concave ? std::min(left, kConcaveRound) : left;
  }

  /// Closing jumps this small costs next to nothing of the tolerance, and rounding alone may have opened
  /// them.
  [[nodiscard]] double negligible_jump(double scale) const {
    const auto nodes = static_cast<double>(fusion_.graph.nodes().total());
    return 0.01 * std::sqrt(tolerance_ * scale / (fusion_.mean_curvature * nodes));
  }

  /// Unset if single precision has run out of digits.
  template <class Real>
  std::optional<Solution> descend(Surrogate<Real>& surrogate, Descent<Real> descent, double lambda,
                                  std::int64_t& iterations) {
    Level<Real>& level = surrogate.level();
    constexpr bool kIsSingle = std::is_same_v<Real, float>;
    const bool is_concave = fusion_.penalty.type->concave;
    CheckSchedule schedule(tolerance_, is_concave);
    Tracer<Real> tracer(fusion_, monitor_, surrogate);
    bool check_failed = false;
    const auto after_sweep = [&](bool last) {
      tracer.record(lambda, ++iterations);
      if (!last) return;
      if (std::exchange(check_failed, false)) surrogate.settle_free_parts();
      // The first surveys still show the change of λ, not the iterate's own error.
      surrogate.follow(descent.sweeps() > 16 ? descent.survey().open_gap() : 0);
    };
    while (true) {
      descent.round(longest_round(iterations), after_sweep);
      last_survey_ = descent.survey();
      kappa_ = descent.kappa();
      const double scale = std::max(descent.survey().scale(), fusion_.least_scale);
      level.scales.tie = negligible_jump(scale);
      const double estimate =
          descent.is_solved() ? tolerance_ / 2 : std::max(descent.attainable_gap() / scale, 1e-300);
      surrogate.adapt_grip(kappa_, descent.sweeps() > 300 && estimate > 1e-4);
      const std::optional<Status> limit = monitor_.limit_reached(iterations, estimate);
      // Travel is measured on a sample of the edges. A concave penalty may leave so few of them live that it
      // takes a failed check to bear that out.
      const bool is_out_of_digits =
          kIsSingle && (!is_concave || schedule.has_failed()) && is_down_to_rounding(descent.survey().travel);
      if (limit || is_out_of_digits || schedule.is_due(descent.sweeps(), estimate)) {
        Candidate candidate = best_candidate(descent, level, lambda, iterations, scale);
        if (candidate.gap <= tolerance_) return Solution{std::move(candidate), iterations, Status::converged};
        if (limit) return Solution{std::move(candidate), iterations, *limit};
        schedule.failed(descent.sweeps(), estimate, candidate.gap);
        // Taking up the polish unsettles the duals, which is a loss if it is they that the gap waits for.
        candidate.gap > 3 * estimate ? descent.adopt_polish() : descent.drop_polish();
        check_failed = true;
        if (surrogate.start_again_if_lost(candidate.objective)) descent.take_up_iterate();
      }
      if (is_out_of_digits || (kIsSingle && schedule.has_stalled())) return std::nullopt;
    }
  }

  const Fusion& fusion_;
  Monitor& monitor_;
  double tolerance_;
  bool suits_single_;
  // Single precision may have failed at one λ alone. The more often it has, the later it is tried again.
  std::int64_t double_solves_left_ = 0;
  std::int64_t next_double_solves_ = 0;
  double kappa_ = 0;                     // Until the first solve.
  std::optional<double> loaded_lambda_;  // Of the iterate, if it has just come from a checkpoint.
  Survey last_survey_;
  std::int64_t first_round_ = kWholeRound;
  std::unique_ptr<Surrogate<float>> single_;
  std::unique_ptr<Surrogate<double>> double_;
};

}  // namespace

std::unique_ptr<Solver> make_multilevel(const Fusion& fusion, Monitor& monitor) {
  return std::make_unique<Multilevel>(fusion, monitor);
}

}  // namespace pairfuse
