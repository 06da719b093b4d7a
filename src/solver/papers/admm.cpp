#include <fmt/format.h>

#include <cmath>

#include "model/forms.hpp"
#include "pairfuse/error.hpp"
#include "solver/newton.hpp"
#include "solver/papers/split_state.hpp"

namespace pairfuse {
namespace {

/// The all-pairs ADMM of Zhu, Tang and Qu (2021). With B the pairwise differences, B'B = m I − 11', so
/// ‖Bβ‖² = m Σ ‖β_i − μ‖² at the best centre μ, which the Newton step treats as p more shared coefficients.
class Admm : public Solver {
 public:
  Admm(const Fusion& fusion, Monitor& monitor)
      : fusion_(fusion),
        monitor_(monitor),
        shape_(fusion.model.shape()),
        nodes_(fusion.graph.owned()),
        m_(static_cast<double>(fusion.graph.nodes().total())),
        state_(fusion, monitor.options(), m_),
        multipliers_(fusion.graph.padded_edges() * shape_.stride(), 0),
        v_sums_(laplacian_product()),
        y_sums_(v_sums_.size()) {
    add_scaled(state_.pull.beta[0], state_.rho, v_sums_.data(), v_sums_.size());
  }

  Solution solve(double lambda) override {
    const Options& options = monitor_.options();
    const auto p = static_cast<double>(shape_.p);
    const double pairs = std::max(1.0, static_cast<double>(fusion_.graph.total_edges()));
    for (std::int64_t iteration = monitor_.starting_iterations() + 1;; ++iteration) {
      step_coefficients();
      std::ranges::fill(state_.pull.beta.values(), 0);
      Sums sums;
      fusion_.graph.overlap(state_.at.beta[0], shape_.stride(), [&](std::size_t begin, std::size_t end) {
        admm_step(state_.edges(lambda), multipliers_.data(), options.trace, begin, end, sums.pairs);
      });
      sums.v_change = update_node_sums();
      sums.loss = options.trace ? fusion_.model.objective(state_.at) : 0;
      fusion_.comm().sum_fields(sums);
      const double primal = std::sqrt(sums.pairs.squares / (pairs * p));
      const double dual = state_.rho * std::sqrt(sums.v_change / (m_ * p));
      if (options.trace) {
        const double lagrangian =
            sums.loss + sums.pairs.penalty + sums.pairs.inner + state_.rho * sums.pairs.squares / 2;
        monitor_.record(iteration,
                        {{"objective", objective_at(fusion_, lambda, state_.at, multipliers_.data())},
                         {"primal_residual", primal},
                         {"dual_residual", dual},
                         {"augmented_lagrangian", lagrangian + fusion_.loss_constant}});
      }
      const std::optional<Status> limit = monitor_.limit_reached(iteration, std::max(primal, dual));
      const bool converged = primal <= options.tol && dual <= options.tol;
      if (converged || limit)
        return {state_.finish(lambda, multipliers_.data()), iteration,
                converged ? Status::converged : *limit};
    }
  }

  void transfer(StateArchive& archive, double /*lambda*/) override {
    state_.transfer(archive);
    archive.edges("dual", multipliers_.data());
    archive.nodes("v sums", v_sums_.data());
    archive.nodes("y sums", y_sums_.data());
  }

  [[nodiscard]] std::size_t bytes_per_node() const override { return shape_.stride() * sizeof(double); }

 private:
  struct Sums {
    AdmmSums pairs;
    double v_change = 0;
    double loss = 0;
  };

  [[nodiscard]] std::vector<double> centre() const {
    std::vector<double> mean(shape_.p);
    for (std::size_t node = 0; node < nodes_; ++node)
      add_scaled(mean.data(), 1 / m_, state_.at.beta[node], shape_.p);
    fusion_.comm().sum(mean);
    return mean;
  }

  /// B'Bβ.
  [[nodiscard]] std::vector<double> laplacian_product() const {
    const std::vector<double> mean = centre();
    std::vector<double> product(nodes_ * shape_.stride());
    for (std::size_t node = 0; node < nodes_; ++node) {
      for (std::size_t k = 0; k < shape_.p; ++k)
        product[node * shape_.stride() + k] = m_ * (state_.at.beta[node][k] - mean[k]);
    }
    return product;
  }

  /// The loss's expansion plus (κ m / 2) Σ ‖β_i − μ‖² − pull'β, with μ after γ.
  [[nodiscard]] Quadratic with_centre(const Quadratic& loss) const {
    const auto [p, q, curvature] = shape_;
    const double stiffness = state_.rho * m_;
    Quadratic whole(nodes_, {p, q + p, curvature});
    for (std::size_t node = 0; node < nodes_; ++node) {
      copy_row(whole.records[node], loss.records[node], loss.records.columns());
      add_scaled(whole.linear(node), 1, state_.pull.beta[node], p);
      add_to_diagonal(shape_, whole.curvature(node), stiffness);
      for (std::size_t k = 0; k < p; ++k) whole.coupling(node)[(q + k) * p + k] = -stiffness;
    }
    copy_row(whole.shared_linear.data(), loss.shared_linear.data(), q);
    for (std::size_t j = 0; j < q; ++j)
      copy_row(&whole.shared_curvature[j * (q + p)], &loss.shared_curvature[j * q], q);
    for (std::size_t j = q; j < q + p; ++j)
      whole.shared_curvature[j * (q + p) + j] = stiffness * static_cast<double>(nodes_);
    return whole;
  }

  void step_coefficients() {
    const Model& model = fusion_.model;
    until_settled(fusion_.comm(), model, [&] {
      if (!model.is_quadratic()) model.expand(state_.at, state_.expansion);
      Point step(nodes_, {shape_.p, shape_.q + shape_.p, shape_.curvature});
      const std::vector<double> mean = centre();
      state_.at.shared.insert(state_.at.shared.end(), mean.begin(), mean.end());
      const double decrement =
          newton_step(fusion_.comm(), with_centre(state_.expansion), state_.at, {}, step);
      state_.at.shared.resize(shape_.q);
      move_safely(fusion_.comm(), model, nullptr, step, state_.at);
      return decrement;
    });
  }

  /// B'v and B'y follow from the pulls, B'(κv − y), and the multiplier update. Returns ‖change of B'v‖².
  double update_node_sums() {
    const std::vector<double> product = laplacian_product();
    const double* pull = state_.pull.beta[0];
    double squares = 0;
    for (std::size_t k = 0; k < product.size(); ++k) {
      y_sums_[k] = (y_sums_[k] + state_.rho * product[k] - pull[k]) / 2;
      const double v = (pull[k] + y_sums_[k]) / state_.rho;
      squares += (v - v_sums_[k]) * (v - v_sums_[k]);
      v_sums_[k] = v;
    }
    return squares;
  }

  const Fusion& fusion_;
  Monitor& monitor_;
  Shape shape_;
  std::size_t nodes_;
  double m_;
  SplitState state_;
  Buffer<double> multipliers_;
  std::vector<double> v_sums_;
  std::vector<double> y_sums_;
};

}  // namespace

std::unique_ptr<Solver> make_admm(const Fusion& fusion, Monitor& monitor) {
  const Global m = fusion.graph.nodes().total();
  if (fusion.graph.total_edges() != m * (m - 1) / 2) {
    throw InputError(
        fmt::format("--method admm rests on the algebra of the complete graph, but this graph has {} of the "
                    "{} pairs; give --graph complete, or use another method",
                    fusion.graph.total_edges(), m * (m - 1) / 2));
  }
  return std::make_unique<Admm>(fusion, monitor);
}

}  // namespace pairfuse
