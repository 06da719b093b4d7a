#pragma once

#include <functional>
#include <optional>

#include "solver/quadratic/coarsening.hpp"
#include "solver/quadratic/exact_schedule.hpp"

namespace pairfuse {

/// κ for a start from nothing, where clusters are small.
inline constexpr double kColdKappa = 5;
inline constexpr double kLeastIsotropicKappa = 3;
/// Above this κ, clusters are many edges wide.
inline constexpr double kWideKappa = 100;
/// The sweeps in a descent's first round.
inline constexpr std::int64_t kWholeRound = 8;

/// Each round factors the nodes' blocks anew, which for many coefficients costs more than its sweeps. Rounds
/// are then this many times as long.
inline std::int64_t round_stretch(const Shape& shape) {
  constexpr std::int64_t kCoefficientsPerStretch = 6;
  const auto p = static_cast<std::int64_t>(shape.p);
  return shape.curvature == Curvature::dense ? 1 + p / kCoefficientsPerStretch : 1;
}

/// Rounds of sweeps on one level, with κ adapting between them and a multilevel cycle now and then.
/// All calls are collective.
template <class Real>
class Descent {
 public:
  /// Called after each sweep of a round, with whether it was the last.
  using AfterSweep = std::function<void(bool last)>;

  /// Takes up the level's iterate, whatever was changed from outside. The duals' first step is `first_push`
  /// times as long as the rest.
  Descent(Level<Real>& level, double kappa, double first_push = 1);
  /// Goes on with the steps and forces that an earlier descent at `last_kappa` left, and so also with the
  /// edges that it found slack.
  Descent(Level<Real>& level, double kappa, double last_kappa, const Residuals& last_residuals);

  /// Runs a round of at most this many sweeps, and then measures the iterate.
  void round(std::int64_t most_sweeps, const AfterSweep& after_sweep);

  /// The best piecewise-constant point that `budget` sweeps' worth of work finds: slack edges are contracted,
  /// and the far smaller problem that is left is solved until its gap is below `target`. The iterate is kept.
  /// If `strict`, nodes are left apart unless it is beyond doubt that they are fused.
  [[nodiscard]] Piecewise polish(double budget, double target, bool strict);
  /// Moves the iterate's clusters to where the last polish put them.
  void adopt_polish();
  void drop_polish() { polished_.reset(); }

  /// Lowers the nodes' imbalance toward `target` by sweeps with short dual steps, and keeps β. Long steps
  /// find the clusters soonest, but leave ripples in the duals, which the certificate would count. False if
  /// it did nothing.
  bool smooth_duals(double target);
  /// About the gap that `polish` and `smooth_duals` would leave.
  [[nodiscard]] double attainable_gap() const;
  /// True if the last round solved the level exactly.
  [[nodiscard]] bool is_solved() const { return is_solved_; }

  [[nodiscard]] const Residuals& residuals() const { return residuals_; }
  [[nodiscard]] double kappa() const { return kappa_; }
  [[nodiscard]] std::int64_t sweeps() const { return sweeps_; }

 private:
  [[nodiscard]] bool is_cycle_due() const;
  /// Takes an exact step in place of a round, if one is due and succeeds.
  bool try_exact_step(const AfterSweep& after_sweep);
  [[nodiscard]] double most_smoothing_sweeps() const;
  void adapt_kappa();
  void try_average();

  Level<Real>& level_;
  double kappa_;
  double first_kappa_;
  std::int64_t sweeps_ = 0;
  std::int64_t last_cycle_ = 0;
  double cycle_gain_ = 0;  // The factor by which the last round with a cycle cut the gap.
  bool is_solved_ = false;
  bool has_wide_clusters_ = false;
  ExactSchedule exact_steps_;
  Residuals residuals_;
  std::optional<Coarsening<Real>> polished_;
  // The mean of the iterates at the ends of the last `averaged_` rounds.
  int averaged_ = 0;
  Buffer<Real> mean_beta_;
  Buffer<Real> mean_dual_;
};

}  // namespace pairfuse
