#pragma once

#include <functional>
#include <memory>
#include <span>
#include <variant>

#include "solver/conditioning.hpp"
#include "solver/quadratic/certificate.hpp"
#include "solver/quadratic/descent.hpp"
#include "solver/state_archive.hpp"
#include "solver/step_scales.hpp"

namespace pairfuse {

/// The innermost layer: rounds of sweeps toward the minimum of q(β, γ) + Σ c_e ‖β_i − β_j‖, for a quadratic q
/// and capacities c that may change between rounds. The iterate and the duals stay warm throughout. Sweeps
/// run in conditioned coordinates, and in single precision for as long as that can reach the tolerance, but
/// all that goes in and out is in the problem's own. All calls are collective.
class QuadraticSolver {
 public:
  /// The first three arguments must outlive it.
  QuadraticSolver(const Fusion& fusion, const Conditioning& conditioning, const Quadratic& quadratic,
                  Point start, const Options& options);
  QuadraticSolver(const QuadraticSolver&) = delete;
  QuadraticSolver& operator=(const QuadraticSolver&) = delete;
  ~QuadraticSolver();

  /// Turns each edge's ‖β_i − β_j‖ into its capacity, in place.
  using Capacities = std::function<void(std::span<double>)>;

  /// Begins the descent at another λ. Unless `capacities` is given, they are λ times the weights.
  void begin(double lambda, const Capacities& capacities);
  /// Sweeps move a cluster slowly, since each node is held back by the edges inside it. If the gap is in the
  /// nodes' balance, this moves whole clusters by sweeps on the contracted problem.
  void move_clusters();
  /// Runs at most this many sweeps, and then measures the iterate. `after_sweep` is told which is the last,
  /// and after that one it may make the three calls that follow.
  void round(std::int64_t most_sweeps, const std::function<void(bool last)>& after_sweep);
  void set_iterate(Point point);
  /// To be called when the quadratic has changed.
  void renew_quadratic();
  void reweight(const Capacities& capacities);

  [[nodiscard]] const Residuals& residuals() const { return residuals_; }
  /// About the gap that a candidate would have in this layer's own problem, after the last round.
  [[nodiscard]] double gap() const { return gap_; }
  /// Since the descent began.
  [[nodiscard]] std::int64_t sweeps() const;
  [[nodiscard]] Point iterate() const;
  /// The connected components of the edges that the last measurement found at least in this state.
  [[nodiscard]] Partition components_of(EdgeState least) const;

  /// The piecewise-constant point that the iterate leads to, with its gap in the real problem. The search for
  /// it may cost `budget` sweeps. `scale` is about F − F₀.
  Candidate candidate(double budget, double scale);
  /// Moves the iterate's clusters to where the last candidate had them, or not.
  void adopt_candidate(bool adopts);

  /// True if a whole round has moved β by no more than a few units in single precision's last place.
  [[nodiscard]] bool is_down_to_rounding() const;
  /// Goes on in double precision. False if that is in use already.
  bool raise_precision();
  /// Begins again from this point, with no duals and in double precision.
  void reset(Point start);

  /// The root mean squares, since the last call, of the duals' changes over their steps, which is by how much
  /// the edges' constraints fail, and of the changes of β.
  std::array<double, 2> changes();
  /// F at this point, under the present λ.
  [[nodiscard]] double objective(const Point& point) const;

  /// After loading, the next `begin` goes on at the same λ.
  void transfer(StateArchive& archive, double lambda);
  [[nodiscard]] std::size_t bytes_per_node() const;

 private:
  template <class Real>
  struct State;
  template <class Real>
  using Held = std::unique_ptr<State<Real>>;

  template <class Work>
  decltype(auto) with_state(Work&& work) const;
  template <class From, class To>
  void change_precision();
  void begin_with_new_steps(double kappa);
  [[nodiscard]] double least_kappa() const;
  [[nodiscard]] const Quadratic& conditioned() const {
    return conditioning_.is_identity() ? quadratic_ : conditioned_;
  }

  const Fusion& fusion_;
  const Conditioning& conditioning_;
  const Quadratic& quadratic_;
  Quadratic conditioned_;
  double tolerance_;
  StepScales scales_;
  bool suits_single_;
  std::variant<Held<float>, Held<double>> state_;
  Residuals residuals_;
  double gap_ = 0;
  double lambda_ = 0;
  double stepped_lambda_ = 0;     // At which the base steps were set.
  double kappa_ = 0;              // Until the first round.
  double early_kappa_ = 0;        // A floor under κ, which fades.
  double next_cluster_move_ = 0;  // In sweeps.
  double gap_at_cluster_move_ = 0;
  double least_excess_ = 0;  // The least F − F₀ at this λ.
  bool has_stale_steps_ = false;
  bool is_loaded_ = false;
  // Single precision may have failed at one λ alone. The more often it has, the later it is tried again.
  std::int64_t double_solves_left_ = 0;
  std::int64_t next_double_solves_ = 0;
};

}  // namespace pairfuse
