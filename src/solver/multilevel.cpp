#include <cmath>

#include "base/knob.hpp"
#include "base/vectors.hpp"
#include "solver/descent.hpp"
#include "solver/solver.hpp"
#include "solver/surrogate.hpp"

namespace pairfuse {
namespace {

/// Says when a certificate, which costs as much as ten sweeps or more, is likely to succeed.
class CheckSchedule {
 public:
  explicit CheckSchedule(double tolerance) : tolerance_(tolerance) {}

  [[nodiscard]] bool is_due(std::int64_t sweeps, double estimate) const {
    const bool overdue = static_cast<double>(sweeps) >= KNOB(CF, 1.8) * static_cast<double>(last_sweeps_) + KNOB(C0, 150);
    return estimate * gap_per_estimate_ <= tolerance_ || overdue;
  }

  void failed(std::int64_t sweeps, double estimate, double gap) {
    // A wrongly fused edge can make one certificate far worse than the next, so its lesson is capped.
    gap_per_estimate_ = std::min(gap / estimate, KNOB(CCAP, 4) * std::max(gap_per_estimate_, tolerance_ / estimate));
    if (gap < 0.7 * best_gap_) {
      best_gap_ = gap;
      best_sweeps_ = sweeps;
    }
    last_sweeps_ = sweeps;
  }

  /// True if the last half of the sweeps has gained little.
  [[nodiscard]] bool has_stalled() const { return last_sweeps_ > 2 * best_sweeps_ + 100; }

 private:
  double tolerance_;
  double gap_per_estimate_ = KNOB(CAL, 3);
  double best_gap_ = std::numeric_limits<double>::infinity();
  std::int64_t best_sweeps_ = 0;
  std::int64_t last_sweeps_ = 0;
};

/// Writes a trace row per sweep. The residuals are those of ADMM, as root mean squares: the change of the duals
/// over their steps, and the change of the forces' pull on β.
template <class Real>
class Tracer {
 public:
  Tracer(const Fusion& fusion, Monitor& monitor, Surrogate<Real>& surrogate) : fusion_(fusion), monitor_(monitor), surrogate_(surrogate) {
    if (monitor.options().trace) remember();
  }

  void record(double lambda, std::int64_t iteration) {
    if (!monitor_.options().trace) return;
    const Level<Real>& level = surrogate_.level();
    const LocalGraph& graph = fusion_.graph;
    std::array<double, 2> squares{};
    for (std::size_t k = 0; k < graph.edges() * level.stride; ++k) {
      const std::size_t edge = k / level.stride;
      if (level.step[edge] > 0) squares[0] += graph.share(edge) * std::pow((level.dual[k] - dual_[k]) / level.step[edge], 2);
    }
    for (std::size_t k = 0; k < graph.owned() * level.stride; ++k) squares[1] += std::pow(level.beta[k] - beta_[k], 2);
    fusion_.comm().sum(squares);
    const auto p = static_cast<double>(fusion_.model.shape().p);
    Point at = surrogate_.iterate();
    monitor_.record(iteration, {{"objective", objective_at(fusion_, lambda, at, level.dual.data())},
                                {"primal_residual", std::sqrt(squares[0] / std::max(1.0, p * static_cast<double>(graph.total_edges())))},
                                {"dual_residual", std::sqrt(squares[1] / (p * static_cast<double>(graph.nodes().total())))}});
    remember();
  }

 private:
  void remember() {
    beta_ = surrogate_.level().beta;
    dual_ = surrogate_.level().dual;
  }

  const Fusion& fusion_;
  Monitor& monitor_;
  Surrogate<Real>& surrogate_;
  Buffer<Real> beta_;
  Buffer<Real> dual_;
};

/// The default method. Sweeps run in single precision for as long as that can reach the tolerance; the
/// certificate is always in double.
class Multilevel : public Solver {
 public:
  Multilevel(const Fusion& fusion, Monitor& monitor) : fusion_(fusion), monitor_(monitor), tolerance_(monitor.options().tol) {
    const double fixed_step = monitor.options().rho.value_or(0) / 2;
    const auto in_range = [](double scale) { return scale > 1e-7 && scale < 1e7; };
    if (tolerance_ >= 5e-7 && in_range(fusion.spread) && in_range(fusion.mean_curvature) && in_range(fusion.spread * fusion.mean_curvature)) {
      single_.emplace(fusion, fixed_step);
    } else {
      double_.emplace(fusion, fixed_step);
    }
  }

  Solution solve(double lambda) override {
    std::int64_t iterations = 0;
    kappa_ = is_cold_ ? cold_kappa() : std::pow(cold_kappa(), 1 - KNOB(KW, 0.5)) * std::pow(kappa_, KNOB(KW, 0.5));
    if (single_) {
      single_->set_lambda(lambda);
      if (std::optional<Solution> solution = descend(*single_, lambda, iterations)) return std::move(*solution);
      double_.emplace(std::move(*single_));
      single_.reset();
    } else {
      double_->set_lambda(lambda);
    }
    return std::move(descend(*double_, lambda, iterations).value());
  }

  [[nodiscard]] std::size_t bytes_per_node() const override { return fusion_.model.shape().stride() * (single_ ? sizeof(float) : sizeof(double)); }

 private:
  /// Unset if single precision has run out of digits.
  template <class Real>
  std::optional<Solution> descend(Surrogate<Real>& surrogate, double lambda, std::int64_t& iterations) {
    Level<Real>& level = surrogate.level();
    Descent<Real> descent(level, kappa_, is_cold_ ? KNOB(KI, 4) : 1);
    if (!std::exchange(is_cold_, false) && KNOB(WARM, 0)) {
      (void)descent.polish(KNOB(WARM, 0), tolerance_ * descent.survey().scale(), kFused);
      descent.adopt_polish();
    }
    CheckSchedule schedule(tolerance_);
    Tracer<Real> tracer(fusion_, monitor_, surrogate);
    bool check_failed = false;
    while (true) {
      descent.round(monitor_.options().max_iterations - iterations, [&](bool last) {
        tracer.record(lambda, ++iterations);
        if (!last) return;
        if (std::exchange(check_failed, false)) surrogate.settle_free_parts();
        surrogate.follow(descent.sweeps() > 16 ? descent.survey().open_gap() : 0);
      });
      kappa_ = descent.kappa();
      const double scale = std::max(descent.survey().scale(), fusion_.least_scale);
      const double estimate = std::max(descent.survey().open_gap() / scale, 1e-300);
      const std::optional<Status> limit = monitor_.limit_reached(iterations, estimate);
      if (KNOB(V, 0) && fusion_.comm().rank() == 0) { auto& s = descent.survey(); printf("%c n %4ld k %6.2g fs %.1e os %.1e imb %.1e slack %.2f live %.2f\n", sizeof(Real) == 4 ? 'f' : 'd', iterations, kappa_, s.edges.fused_slack / scale, s.edges.open_slack / scale, s.nodes.imbalance / scale, s.edges.slack_edges / s.edges.live_edges, s.edges.live_edges / fusion_.graph.total_edges()); }
      if (limit || schedule.is_due(descent.sweeps(), estimate)) {
        const double budget = KNOB(PB0, 2) + KNOB(PB, 0.16) * static_cast<double>(iterations);
        const auto attempt = [&](EdgeState joining) {
          WORK(4 * level.size());
          return certify(fusion_, level.quadratic, lambda, descent.polish(budget, KNOB(PT, 0.027) * tolerance_ * scale, joining), level.dual.data());
        };
        Candidate candidate = attempt(kFused);
        if (candidate.gap > tolerance_ && descent.survey().gap() < KNOB(STRICT, 0.7) * tolerance_ * scale) candidate = attempt(kSlack);
        if (KNOB(V, 0) && fusion_.comm().rank() == 0) printf("  check F %.6f gap %.1e K %ld\n", candidate.objective + fusion_.loss_constant, candidate.gap, candidate.estimate.clusters.count);
        if (candidate.gap <= tolerance_) return Solution{std::move(candidate), iterations, Status::converged};
        if (limit) return Solution{std::move(candidate), iterations, *limit};
        schedule.failed(descent.sweeps(), estimate, candidate.gap);
        check_failed = true;
        if (KNOB(FEED, 1)) descent.adopt_polish();
      }
      if (sizeof(Real) == sizeof(float) && (schedule.has_stalled() || is_down_to_rounding(descent.survey().travel))) return std::nullopt;
    }
  }

  /// True if a whole round has moved β by no more than a few units in its last place.
  static bool is_down_to_rounding(const Travel& travel) { return travel.primal <= std::pow(KNOB(ULP, 10) * std::numeric_limits<float>::epsilon(), 2) * travel.size; }

  const Fusion& fusion_;
  Monitor& monitor_;
  double tolerance_;
  double kappa_ = 0;
  bool is_cold_ = true;
  std::optional<Surrogate<float>> single_;
  std::optional<Surrogate<double>> double_;
};

}  // namespace

std::unique_ptr<Solver> make_multilevel(const Fusion& fusion, Monitor& monitor) {
  return std::make_unique<Multilevel>(fusion, monitor);
}

}  // namespace pairfuse
