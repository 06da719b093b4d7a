#include "solver/interior_point.hpp"

#include <Eigen/SparseCholesky>
#include <cmath>

#include "graph/edge_state.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {
namespace {

using Eigen::Index;
using Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;
using Entries = std::vector<Eigen::Triplet<double>>;

/// The penalty c‖d‖ under the barrier −μ log(t² − ‖d‖²) on t ≥ ‖d‖, at the best t.
struct Smoothed {
  Smoothed(double squared_length, double capacity, double mu)
      : root(std::sqrt(std::pow(mu / capacity, 2) + squared_length)),
        t(mu / capacity + root),
        stiffness(capacity / t) {}

  double root;
  double t;
  double stiffness;  ///< The gradient, which is the dual, is this times d.
};

/// Newton's method on the barrier problem, for falling μ. Every rank holds the whole problem, and factors it.
class InteriorPoint : public Solver {
 public:
  InteriorPoint(const Fusion& fusion, Monitor& monitor)
      : fusion_(fusion),
        graph_(fusion.graph),
        monitor_(monitor),
        shape_(fusion.model.shape()),
        p_(static_cast<Index>(shape_.p)),
        q_(static_cast<Index>(shape_.q)),
        width_(fusion.penalty.type->separable ? 1 : p_),
        ids_(graph_.with_ghosts(graph_.nodes().ids())) {
    std::vector<Edge> own;
    for (std::size_t k = 0; k < graph_.own_edges(); ++k) {
      const std::size_t edge = graph_.own_edge(k);
      if (fusion.weights[edge] > 0)
        own.push_back({ids_[graph_.from()[edge]], ids_[graph_.to()[edge]], fusion.weights[edge]});
    }
    for (const Edge& edge : fusion.comm().gather_all(own)) {
      for (Index k = 0; k < p_; k += width_)
        terms_.push_back({edge.from * p_ + k, edge.to * p_ + k, edge.weight});
    }
    gather_loss();
  }

  Solution solve(double lambda) override {
    // The barrier's own gap must be far inside the tolerance, for fused edges to stand out from open ones.
    constexpr double kShareOfTolerance = 1e-2;
    constexpr int kMostStages = 18;
    const double tolerance = monitor_.options().tol;
    const double per_mu = 2 * std::max(static_cast<double>(terms_.size()), 1.0);
    VectorXd x = start_;
    double mu = fusion_.error_scale(fusion_.comm().sum(fusion_.model.objective(fusion_.pooled()))) / per_mu;
    std::int64_t iterations = monitor_.starting_iterations();
    std::optional<Candidate> best;
    for (int stage = 1;; ++stage, mu /= 10) {
      iterations += centre(lambda, mu, monitor_.options().max_iterations - iterations, x);
      Candidate candidate = certified(lambda, mu, x);
      if (monitor_.options().trace)
        monitor_.record(iterations,
                        {{"objective", candidate.objective + fusion_.loss_constant}, {"gap", candidate.gap}});
      const std::optional<Status> limit = monitor_.limit_reached(iterations, candidate.gap);
      const bool is_fine =
          mu * per_mu <= kShareOfTolerance * tolerance * fusion_.error_scale(candidate.objective);
      // As μ falls, fused edges grow stiff, and at last rounding spoils their duals.
      const bool is_spoilt = best && best->gap <= tolerance && !(candidate.gap <= tolerance);
      if (!best || candidate.gap <= std::max(best->gap, tolerance)) best = std::move(candidate);
      const bool is_converged = best->gap <= tolerance;
      if (limit || stage == kMostStages || is_spoilt || (is_converged && is_fine))
        return {std::move(*best), iterations,
                is_converged ? Status::converged : limit.value_or(Status::iteration_limit)};
    }
  }

  /// A solve is short, and starts afresh.
  void transfer(StateArchive& /*archive*/, double /*lambda*/) override {}
  [[nodiscard]] std::size_t bytes_per_node() const override { return 0; }

 private:
  /// The unknowns are all β, node by node, and then γ.
  void gather_loss() {
    const Communicator& comm = fusion_.comm();
    const auto nodes = static_cast<Index>(graph_.nodes().total());
    Quadratic whole(nodes, shape_);
    whole.records.values() = comm.gather_all(fusion_.expansion.records.values());
    comm.sum(whole.shared_linear = fusion_.expansion.shared_linear);
    comm.sum(whole.shared_curvature = fusion_.expansion.shared_curvature);
    const Point pooled = fusion_.pooled();
    const std::vector<double> betas = comm.gather_all(pooled.beta.values());
    const Index first_shared = nodes * p_;
    linear_ = start_ = VectorXd(first_shared + q_);
    Entries entries;
    for (Index at = 0; at < first_shared; ++at) {
      const Index node = at / p_;
      const Index k = at % p_;
      linear_[at] = whole.linear(node)[k];
      start_[at] = betas[node * shape_.stride() + k];
      for (Index l = 0; l <= k; ++l)
        entries.emplace_back(at, node * p_ + l, whole.curvature(node)[k * p_ + l]);
      for (Index j = 0; j < q_; ++j)
        entries.emplace_back(first_shared + j, at, whole.coupling(node)[j * p_ + k]);
    }
    for (Index j = 0; j < q_; ++j) {
      linear_[first_shared + j] = whole.shared_linear[j];
      start_[first_shared + j] = pooled.shared[j];
      for (Index l = 0; l <= j; ++l)
        entries.emplace_back(first_shared + j, first_shared + l, whole.shared_curvature[j * q_ + l]);
    }
    curvature_.resize(linear_.size(), linear_.size());
    curvature_.setFromTriplets(entries.begin(), entries.end());
  }

  [[nodiscard]] auto apart(const VectorXd& x, const Edge& term) const {
    return x.segment(term.from, width_) - x.segment(term.to, width_);
  }

  /// Adds the barrier's gradient, and returns the lower half of its Hessian.
  Sparse add_barrier(double lambda, double mu, const VectorXd& x, VectorXd& gradient) const {
    Entries entries;
    VectorXd d(width_);
    for (const Edge& term : terms_) {
      d = apart(x, term);
      const Smoothed at(d.squaredNorm(), lambda * term.weight, mu);
      gradient.segment(term.from, width_) += at.stiffness * d;
      gradient.segment(term.to, width_) -= at.stiffness * d;
      const auto [low, high] = std::minmax(term.from, term.to);
      for (Index k = 0; k < width_; ++k) {
        for (Index l = 0; l < width_; ++l) {
          const double value = at.stiffness * ((k == l ? 1 : 0) - d[k] * d[l] / (at.t * at.root));
          entries.emplace_back(high + k, low + l, -value);
          if (l > k) continue;
          entries.emplace_back(low + k, low + l, value);
          entries.emplace_back(high + k, high + l, value);
        }
      }
    }
    Sparse hessian(x.size(), x.size());
    hessian.setFromTriplets(entries.begin(), entries.end());
    return hessian;
  }

  /// Takes damped Newton steps to the minimum for this μ, and returns their number.
  std::int64_t centre(double lambda, double mu, std::int64_t most_steps, VectorXd& x) {
    constexpr std::int64_t kMostSteps = 60;
    constexpr double kCentred = 1e-3;  // The squared decrement, over μ.
    constexpr double kShortestStep = 1e-8;
    constexpr double kDamping = 1e-12;  // For directions that no data determine.
    std::int64_t steps = 0;
    while (lambda > 0 && steps < std::min(most_steps, kMostSteps)) {
      ++steps;
      const VectorXd loss_gradient = curvature_.selfadjointView<Eigen::Lower>() * x - linear_;
      VectorXd gradient = loss_gradient;
      const Sparse hessian = curvature_ + add_barrier(lambda, mu, x, gradient);
      if (!std::exchange(is_analysed_, true)) factors_.analyzePattern(hessian);
      factors_.setShift(kDamping * fusion_.mean_curvature).factorize(hessian);
      if (factors_.info() != Eigen::Success) break;
      const VectorXd step = -factors_.solve(gradient);
      const double decrement = -gradient.dot(step);
      const double bend = step.dot(curvature_.selfadjointView<Eigen::Lower>() * step);
      const auto rise = [&](double share) {
        double sum = share * (loss_gradient.dot(step) + share * bend / 2);
        for (const Edge& term : terms_) {
          const double capacity = lambda * term.weight;
          const double before = Smoothed(apart(x, term).squaredNorm(), capacity, mu).t;
          const double after =
              Smoothed((apart(x, term) + share * apart(step, term)).squaredNorm(), capacity, mu).t;
          sum += capacity * (after - before) - mu * std::log(after / before);
        }
        return sum;
      };
      double share = 1;
      while (share > kShortestStep && !(rise(share) < -share * decrement / 10)) share /= 2;
      if (share <= kShortestStep) break;
      x += share * step;
      if (decrement < kCentred * mu) break;
    }
    return steps;
  }

  [[nodiscard]] Candidate certified(double lambda, double mu, const VectorXd& x) const {
    // An edge is fused if its dual is this far inside the bound. That of an open one is within about μ of it.
    constexpr double kInside = 1 - 1e-4;
    const std::size_t stride = shape_.stride();
    Point point(graph_.padded_nodes(), shape_);
    for (std::size_t node = 0; node < graph_.owned(); ++node)
      std::copy_n(&x[ids_[node] * p_], p_, point.beta[node]);
    point.shared.assign(x.end() - q_, x.end());
    std::vector<double> duals(graph_.padded_edges() * stride);
    std::vector<double> bounds(graph_.padded_edges());
    std::vector<std::uint8_t> states(graph_.padded_edges(), kDropped);
    for (std::size_t edge = 0; edge < graph_.edges(); ++edge) {
      const double capacity = lambda * fusion_.weights[edge];
      if (capacity == 0) continue;
      Eigen::Map<VectorXd> dual(&duals[edge * stride], p_);
      for (Index k = 0; k < p_; k += width_) {
        const VectorXd d = apart(x, {ids_[graph_.from()[edge]] * p_ + k, ids_[graph_.to()[edge]] * p_ + k});
        dual.segment(k, width_) = Smoothed(d.squaredNorm(), capacity, mu).stiffness * d;
      }
      bounds[edge] = kInside * capacity;
      states[edge] = dual.norm() < bounds[edge] ? kFused : kLive;
    }
    const std::vector<double> weights(graph_.owned(), 1);
    Piecewise flat =
        flatten(Iterate<double>{graph_, shape_, point.beta[0], point.shared, weights.data(), states.data(),
                                std::numeric_limits<double>::infinity(),
                                fusion_.penalty.type->separable ? duals.data() : nullptr, bounds.data()});
    return certify(fusion_, fusion_.expansion, lambda, std::move(flat), duals.data());
  }

  const Fusion& fusion_;
  const LocalGraph& graph_;
  Monitor& monitor_;
  Shape shape_;
  Index p_, q_;
  Index width_;  // The coefficients under one norm.
  std::vector<Global> ids_;
  std::vector<Edge> terms_;  // Of the penalty, between the first unknowns of each.
  Sparse curvature_;         // Its lower half.
  VectorXd linear_, start_;
  Eigen::SimplicialLDLT<Sparse> factors_;
  bool is_analysed_ = false;
};

}  // namespace

std::unique_ptr<Solver> make_solver(const Fusion& fusion, Monitor& monitor) {
  // Beyond this many entries in the units' curvatures, factoring takes longer than sweeps that do converge.
  constexpr Global kMostEntries = 40000;
  const Options& options = monitor.options();
  const Shape& shape = fusion.model.shape();
  const Global nodes = fusion.graph.nodes().total();
  const bool suits = options.method == "multilevel" && !options.rho && fusion.is_singular &&
                     fusion.model.is_quadratic() && shape.curvature == Curvature::dense &&
                     !fusion.penalty.type->concave && fusion.graph.total_edges() == nodes - 1 &&
                     fusion.connected.count == 1 &&
                     nodes * static_cast<Global>(shape.p * (shape.p + shape.q)) <= kMostEntries;
  return suits ? std::make_unique<InteriorPoint>(fusion, monitor)
               : find_method(options.method).make(fusion, monitor);
}

}  // namespace pairfuse
