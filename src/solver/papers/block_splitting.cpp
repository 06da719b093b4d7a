#include <cmath>
#include <numeric>

#include "base/vectors.hpp"
#include "solver/newton.hpp"
#include "solver/papers/split_state.hpp"

namespace pairfuse {
namespace {

double mean_degree(const LocalGraph& graph) {
  return 2 * static_cast<double>(graph.total_edges()) / static_cast<double>(graph.nodes().total());
}

/// The block splitting iteration of Yen (2019), in the compact form of docs/method.md.
class BlockSplitting : public Solver {
 public:
  BlockSplitting(const Fusion& fusion, Monitor& monitor)
      : fusion_(fusion),
        graph_(fusion.graph),
        monitor_(monitor),
        state_(fusion, monitor.options(), mean_degree(graph_)),
        stride_(state_.at.beta.columns()),
        stiffness_(graph_.padded_nodes()),
        u_(state_.at.beta.values()),
        e_(u_.size()),
        e_change_(u_.size()),
        v_(u_.size()),
        d_(graph_.padded_edges() * stride_, 0),
        tau_(d_.size(), 0) {
    for (std::size_t k = 0; k < u_.size(); ++k) v_[k] = u_[k] / 2;
    // At the start d/2 + τ = v_i − v_j on every edge, so the pulls are zero.
    for (std::size_t edge = 0; edge < graph_.edges(); ++edge) {
      const Local from = graph_.from()[edge];
      const Local to = graph_.to()[edge];
      for (std::size_t k = 0; k < stride_; ++k)
        d_[edge * stride_ + k] = u_[from * stride_ + k] - u_[to * stride_ + k];
      stiffness_[from] += state_.rho;
      stiffness_[to] += state_.rho;
    }
  }

  Solution solve(double lambda) override {
    const Options& options = monitor_.options();
    if (options.trace) {
      beta_sum_ = Point(graph_.owned(), fusion_.model.shape());
      alpha_sum_.assign(d_.size(), 0);
      summed_ = 0;
    }
    const double count =
        std::max(1.0, static_cast<double>(graph_.total_edges())) * std::sqrt(fusion_.model.shape().p);
    for (std::int64_t iteration = monitor_.starting_iterations() + 1;; ++iteration) {
      step_nodes();
      const SplitSums sums = step_edges(lambda);
      const double primal = std::reduce(sums.norms.begin(), sums.norms.begin() + kDualSum) / (5 * count);
      const double dual = sums.norms[kDualSum] / count;
      if (options.trace) record(lambda, iteration, primal, dual, sums);
      const std::optional<Status> limit = monitor_.limit_reached(iteration, std::max(primal, dual));
      const bool converged = primal <= options.tol && dual <= options.tol;
      if (converged || limit) return {finish(lambda), iteration, converged ? Status::converged : *limit};
    }
  }

  void transfer(StateArchive& archive, double /*lambda*/) override {
    state_.transfer(archive);
    archive.edges("d", d_.data());
    archive.edges("tau", tau_.data());
    for (const auto& [name, rows] : {std::pair("u", &u_), std::pair("e", &e_), std::pair("v", &v_)}) {
      archive.nodes(name, rows->data());
      graph_.halo().update(rows->data(), stride_);
    }
  }

  [[nodiscard]] std::size_t bytes_per_node() const override { return stride_ * sizeof(double); }

 private:
  void step_nodes() {
    // ρ Σ_j (θ_ij − ξ_ij)
    for (std::size_t node = 0; node < graph_.owned(); ++node) {
      double* pull = state_.pull.beta[node];
      for (std::size_t k = 0; k < stride_; ++k)
        pull[k] = state_.rho * pull[k] + 2 * stiffness_[node] * v_[node * stride_ + k];
    }
    minimise_proximal(fusion_.comm(), fusion_.model, stiffness_, state_.pull.beta, state_.expansion,
                      state_.at);
    std::ranges::fill(state_.pull.beta.values(), 0);
  }

  /// A ghost's u and e follow from its β, which is thus all that crosses between ranks.
  void advance(std::size_t first_node, std::size_t end_node) {
    const double* beta = state_.at.beta[0];
    for (std::size_t k = first_node * stride_; k < end_node * stride_; ++k) {
      const double u = (2 * u_[k] + 2 * e_[k] + beta[k]) / 3;
      e_change_[k] = u - u_[k] - e_[k];
      e_[k] = u - u_[k];
      u_[k] = u;
      v_[k] = u / 2 - e_[k];
    }
  }

  SplitSums step_edges(double lambda) {
    const CompactForm form{e_.data(), e_change_.data(), v_.data(),
                           d_.data(), tau_.data(),      alpha_sum_.empty() ? nullptr : alpha_sum_.data()};
    SplitSums sums;
    bool ghosts_arrived = false;
    graph_.overlap(state_.at.beta[0], stride_, [&](std::size_t begin, std::size_t end) {
      advance(ghosts_arrived ? graph_.owned() : 0, ghosts_arrived ? graph_.padded_nodes() : graph_.owned());
      ghosts_arrived = true;
      split_step(state_.edges(lambda), form, begin, end, sums);
    });
    fusion_.comm().sum_fields(sums);
    return sums;
  }

  void record(double lambda, std::int64_t iteration, double primal, double dual, const SplitSums& sums) {
    const auto& squares = sums.squares;
    const double copies = squares[kXiIj] + squares[kXiJi];
    const double thetas = squares[kThetaIj] + squares[kThetaJi];
    const double differences = 2 * thetas - squares[kDualSum];
    monitor_.record(iteration,
                    {{"objective", objective_at(fusion_, lambda, state_.at, tau_.data())},
                     {"primal_residual", primal},
                     {"dual_residual", dual},
                     {"delta1", std::sqrt(copies)},
                     {"delta2", std::sqrt(squares[kTau])},
                     {"delta3", std::sqrt(squares[kDualSum])},
                     {"delta4", std::sqrt(squares[kDualSum])},
                     {"h", (copies + squares[kTau] + thetas + differences + squares[kDualSum]) / 2},
                     {"mean_objective", objective_at_means(lambda)}});
  }

  /// Σ l_i + Σ P(α) at the running means of β and α.
  double objective_at_means(double lambda) {
    const double share = 1 / ++summed_;
    add_scaled(beta_sum_.beta[0], 1, state_.at.beta[0], beta_sum_.beta.values().size());
    add_scaled(beta_sum_.shared.data(), 1, state_.at.shared.data(), beta_sum_.shared.size());
    Point mean = beta_sum_;
    for (double& value : mean.beta.values()) value *= share;
    for (double& value : mean.shared) value *= share;
    double sum = fusion_.model.objective(mean);
    for (std::size_t edge = 0; edge < graph_.edges(); ++edge) {
      const double length = fusion_.penalty.length(&alpha_sum_[edge * stride_], stride_) * share;
      sum += graph_.share(edge) * fusion_.penalty.value(length, lambda * fusion_.weights[edge]);
    }
    return fusion_.comm().sum(sum) + fusion_.loss_constant;
  }

  Candidate finish(double lambda) {
    // Projected on its bound, as the certificate does, this is the subgradient that the next α will have.
    Buffer<double> dual(d_.size());
    for (std::size_t k = 0; k < dual.size(); ++k) dual[k] = state_.rho * (d_[k] - tau_[k]);
    return state_.finish(lambda, dual.data());
  }

  const Fusion& fusion_;
  const LocalGraph& graph_;
  Monitor& monitor_;
  SplitState state_;
  std::size_t stride_;
  std::vector<double> stiffness_;  // ρ times the degree.
  std::vector<double> u_, e_, e_change_, v_;
  Buffer<double> d_, tau_;
  Point beta_sum_;
  Buffer<double> alpha_sum_;
  double summed_ = 0;
};

}  // namespace

std::unique_ptr<Solver> make_block_splitting(const Fusion& fusion, Monitor& monitor) {
  return std::make_unique<BlockSplitting>(fusion, monitor);
}

}  // namespace pairfuse
