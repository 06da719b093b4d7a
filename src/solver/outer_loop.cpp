#include <array>
#include <cmath>

#include "base/vectors.hpp"
#include "solver/check_schedule.hpp"
#include "solver/proximal_newton.hpp"
#include "solver/quadratic_solver.hpp"
#include "solver/reweighting.hpp"
#include "solver/solver.hpp"

namespace pairfuse {
namespace {

/// The sweeps between two steps of an outer layer. A step costs about as much as they do.
constexpr std::int64_t kReweightedRound = 12;
constexpr std::int64_t kNewtonRound = 16;
/// The loss's model is renewed once its error is the first share of the inner gap, in the units that cause
/// all but the second share of that gap. So the inner solves tighten as the steps shorten.
constexpr double kStepShare = 0.03;
constexpr double kModelShare = 0.3;
/// About this share of the imbalance that a renewal causes outlasts a round.
constexpr double kLastingShare = 0.01;
/// Whatever the inner gap, a step need not leave less than this share of the model's error.
constexpr double kLeastRemainder = 0.01;
/// Under a concave penalty the sweeps give flat units long steps, which leave waves undamped. A descent that
/// takes more sweeps than this waits for the drift of those units instead.
constexpr std::int64_t kDampedSweeps = 1500;
/// A parabola above the loss, such as Huber's, makes every step safe, but converges only linearly. After this
/// many sweeps the iterate is near enough for the loss's true curvature.
constexpr std::int64_t kMajorisedSweeps = 60;
/// A check's polish may cost this many sweeps, and this share of those so far.
constexpr double kLeastPolish = 2;
constexpr double kPolishShare = 1.0 / 6;
/// Taking up a failed check's polish unsettles the duals. It pays if the gap is this many times the estimate,
/// for then it is not the duals that the gap waits for.
constexpr double kAdoptionRatio = 3;
/// A descent has diverged if F − F₀ is this many times what it is both for one cluster and at the cold start.
constexpr double kDivergence = 1e3;
/// The damping of Newton's steps at each new start, as a share of the curvature along the flattest direction.
constexpr std::array kRestartDampings{0.01, 1.0};

/// Near the units' own fits, but not where those are infinite or undetermined. Under a convex penalty a
/// coefficient can be infinite only for a whole component, and such a one starts from its common fit, which
/// is already far out.
Point starting_point(const Fusion& fusion) {
  const Model& model = fusion.model;
  const bool is_concave = fusion.penalty.type->concave;
  if (model.is_quadratic() && !fusion.is_singular && !is_concave) return fusion.own();
  Point point = fusion.shrunken();
  if (model.is_quadratic() || is_concave) return point;
  const Point& fused = fusion.start();
  const Partition& components = fusion.connected;
  std::vector<double> unbounded(components.parts);
  for (std::size_t node = 0; node < model.units(); ++node) {
    if (fusion.runs_off[node] && model.is_unbounded(node, fused.beta[node], fused.shared.data()))
      ++unbounded[components.part_of[node]];
  }
  components.groups.sum(unbounded);
  for (std::size_t node = 0; node < model.units(); ++node) {
    if (unbounded[components.part_of[node]] > 0)
      copy_row(point.beta[node], fused.beta[node], model.shape().p);
  }
  return point;
}

/// The default method: the three layers of docs/method.md, and the decision when to stop.
class OuterLoop : public Solver {
 public:
  OuterLoop(const Fusion& fusion, Monitor& monitor)
      : fusion_(fusion),
        monitor_(monitor),
        tolerance_(monitor.options().tol),
        conditioning_(fusion),
        reweighting_(fusion.penalty.type->concave ? std::make_unique<Reweighting>(fusion) : nullptr),
        newton_(fusion.model.is_quadratic()
                    ? nullptr
                    : std::make_unique<ProximalNewton>(fusion, conditioning_, start())),
        inner_(fusion, conditioning_, newton_ ? newton_->model() : fusion.expansion, start(),
               monitor.options()) {}

  Solution solve(double lambda) override {
    begin(lambda);
    CheckSchedule schedule = new_schedule();
    while (true) {
      const double estimate = advance();
      if (!std::isfinite(estimate)) {
        const bool gives_up = !may_start_again();
        start_again(schedule);
        if (!gives_up) continue;
        return finish(inner_.candidate(0, scale()), Status::numerical_failure);
      }
      const std::optional<Status> limit = monitor_.limit_reached(iterations_, estimate);
      const bool needs_digits = is_out_of_digits(schedule);
      if (!limit && !needs_digits && !schedule.is_due(inner_.sweeps(), estimate)) continue;

      Candidate candidate =
          inner_.candidate(kLeastPolish + kPolishShare * static_cast<double>(iterations_), scale());
      if (candidate.gap <= tolerance_) return finish(std::move(candidate), Status::converged);
      if (limit) return finish(std::move(candidate), *limit);
      if (may_start_again() && has_diverged(candidate)) {
        start_again(schedule);
        continue;
      }
      schedule.failed(inner_.sweeps(), estimate, candidate.gap);
      inner_.adopt_candidate(candidate.gap > kAdoptionRatio * estimate);
      renews_all_ = true;
      if ((needs_digits || schedule.is_slow()) && inner_.raise_precision()) schedule = new_schedule();
      if (schedule.has_stalled()) return finish(std::move(candidate), Status::no_progress);
    }
  }

  void transfer(StateArchive& archive, double lambda) override {
    inner_.transfer(archive, lambda);
    if (archive.is_loading()) lambda_ = lambda;
    if (!newton_) return;
    Point centre = newton_->centre();
    archive.nodes("centre", centre.beta[0]);
    archive.numbers("shared centre", centre.shared);
    if (archive.is_loading()) move_centre_to(std::move(centre));
  }

  [[nodiscard]] std::size_t bytes_per_node() const override { return inner_.bytes_per_node(); }

 private:
  [[nodiscard]] CheckSchedule new_schedule() const { return {tolerance_, reweighting_ != nullptr}; }

  [[nodiscard]] Point start() const { return starting_point(fusion_); }

  /// About F − F₀.
  [[nodiscard]] double scale() const {
    return std::min(std::max(inner_.residuals().scale(), fusion_.least_scale),
                    fusion_.error_scale(fusion_.fused_objective));
  }

  /// Rounding is judged on a sample of the edges. A concave penalty may leave so few of them live that it
  /// takes a failed check to bear that out.
  [[nodiscard]] bool is_out_of_digits(const CheckSchedule& schedule) const {
    return inner_.is_down_to_rounding() && (!reweighting_ || schedule.has_failed());
  }

  [[nodiscard]] QuadraticSolver::Capacities capacities() const {
    if (!reweighting_) return {};
    return [this](std::span<double> lengths) { reweighting_->to_slopes(lambda_, lengths); };
  }

  void move_centre_to(Point centre) {
    newton_->move_to(std::move(centre));
    inner_.renew_quadratic();
  }

  void begin(double lambda) {
    iterations_ = monitor_.starting_iterations();
    restarts_ = 0;
    const double last_lambda = std::exchange(lambda_, lambda);
    // At the same λ, it is the estimating equations that have changed, or a checkpoint that has been loaded.
    renews_all_ = lambda == last_lambda;
    if (newton_ && reweighting_ && last_lambda > 0 && lambda != last_lambda) {
      if (Point point = inner_.iterate(); reweighting_->recall_unbounded(point)) {
        inner_.set_iterate(point);
        move_centre_to(std::move(point));
      }
    }
    inner_.begin(lambda, capacities());
    if (monitor_.options().trace) inner_.changes();
  }

  /// A round of sweeps, and then a step of each outer layer. Returns an estimate of the relative gap.
  double advance() {
    if (newton_ || reweighting_) inner_.move_clusters();
    inner_.round(longest_round(), [&](bool last) {
      ++iterations_;
      if (monitor_.options().trace) trace();
      if (last && newton_) take_newton_step();
      if (last && reweighting_) inner_.reweight(capacities());
    });
    return std::max((inner_.gap() + model_error_) / scale(), std::numeric_limits<double>::min());
  }

  [[nodiscard]] std::int64_t longest_round() const {
    const std::int64_t left = std::max<std::int64_t>(monitor_.options().max_iterations - iterations_, 1);
    if (iterations_ < kWholeRound) return std::min(left, std::max(first_round_, 2 * iterations_));
    if (!reweighting_ && !newton_) return left;
    return std::min(left,
                    round_stretch(fusion_.model.shape()) * (reweighting_ ? kReweightedRound : kNewtonRound));
  }

  void take_newton_step() {
    const bool renews_all = std::exchange(renews_all_, false);
    // The residuals are a round old. If the model had just been renewed then, most of their imbalance has
    // gone since.
    const Residuals& last = inner_.residuals();
    const double gap = last.edges.open_slack + (model_error_ == 0 ? kLastingShare : 1) * last.nodes.imbalance;
    newton_->damp_flat_units(reweighting_ && inner_.sweeps() < kDampedSweeps);
    newton_->use_true_curvature(iterations_ >= kMajorisedSweeps);
    Point target = inner_.iterate();
    model_error_ = newton_->model_error(target);
    if (!std::isfinite(model_error_) || (!renews_all && model_error_ < kStepShare * gap)) return;
    const double negligible = renews_all ? 0 : kModelShare * std::max(gap, kLeastRemainder * model_error_);
    const bool is_shortened = newton_->step(target, inner_.components_of(kFused), negligible);
    // A part of the graph that no live edge holds may be separated, and sweeps would only creep after it.
    if (renews_all) newton_->settle(inner_.components_of(kLive), kModelShare * tolerance_ * scale(), target);
    if (is_shortened || renews_all) inner_.set_iterate(std::move(target));
    inner_.renew_quadratic();
    model_error_ = 0;
  }

  [[nodiscard]] bool has_diverged(const Candidate& candidate) const {
    const double excess = std::abs(candidate.objective - fusion_.own_objective) / kDivergence;
    return !(excess <= fusion_.error_scale(fusion_.fused_objective)) &&
           !(excess <= inner_.objective(start()) - fusion_.loss_constant - fusion_.own_objective);
  }

  [[nodiscard]] bool may_start_again() const { return restarts_ < kRestartDampings.size(); }

  /// Nothing of an iterate that has diverged can be kept. A cold start in double precision, with shorter
  /// steps each time, fares better.
  void start_again(CheckSchedule& schedule) {
    if (newton_) {
      if (may_start_again()) newton_->set_least_damping(kRestartDampings[restarts_] * fusion_.flat_curvature);
      newton_->move_to(start());
    }
    ++restarts_;
    inner_.reset(start());
    inner_.begin(lambda_, capacities());
    schedule = new_schedule();
  }

  void trace() {
    const auto [primal, dual] = inner_.changes();
    monitor_.record(iterations_, {{"objective", inner_.objective(inner_.iterate())},
                                  {"primal_residual", primal},
                                  {"dual_residual", dual}});
  }

  Solution finish(Candidate candidate, Status status) {
    // Along a fine path, a λ may need fewer sweeps than a round has.
    constexpr std::int64_t kShortestRound = 2;
    const std::int64_t fewer = iterations_ <= first_round_ ? first_round_ / 2 : iterations_ * 2 / 3;
    first_round_ = std::clamp(fewer, kShortestRound, kWholeRound);
    return {std::move(candidate), iterations_, status};
  }

  const Fusion& fusion_;
  Monitor& monitor_;
  double tolerance_;
  Conditioning conditioning_;
  std::unique_ptr<Reweighting> reweighting_;  // For a concave penalty.
  std::unique_ptr<ProximalNewton> newton_;    // For a loss that is not quadratic.
  QuadraticSolver inner_;
  double lambda_ = 0;
  std::int64_t iterations_ = 0;
  std::int64_t first_round_ = kWholeRound;
  std::size_t restarts_ = 0;  // At this λ.
  double model_error_ = 0;    // What the inner residuals leave out.
  bool renews_all_ = false;   // After a failed check, the model's estimated error is not trusted.
};

}  // namespace

std::unique_ptr<Solver> make_multilevel(const Fusion& fusion, Monitor& monitor) {
  return std::make_unique<OuterLoop>(fusion, monitor);
}

}  // namespace pairfuse
