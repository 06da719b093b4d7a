#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "select/mixture/density.hpp"
#include "select/mixture/flat_effect.hpp"
#include "select/mixture/gauss_hermite.hpp"
#include "select/mixture/skewed_student.hpp"

namespace pairfuse::mixture {

/// A component that is less probable than this for a unit gets no score from it.
inline constexpr double kNegligible = 1e-5;

/// One this far below the unit's best, in log probability, needs no more than a rough value.
inline constexpr double kFar = 12;

/// One unit's likelihood under a mixture, with its gradient.
///
/// The unit's latent variables u are standard normal, though the first may have heavy tails or skew. Its
/// coefficients are the centre plus the loadings times its effects, which are u or a `FlatEffect` of u, and
/// the last u may give its shift. They are
/// integrated out by Laplace's method at their mode, corrected by Gauss–Hermite quadrature along the axes of
/// their posterior: jointly for up to three axes along which it is not normal, and one at a time for the
/// others.
class UnitLikelihood {
 public:
  /// The unit under one component.
  struct Pair {
    Local component = 0;
    double log_joint = 0;  ///< log(prior × density)
    double probability = 0;
    std::size_t evaluation = 0;  ///< In `batch()`: the one at the mode.
  };

  /// `covariates` has a row per unit for the components' prior log odds. All must outlive this.
  UnitLikelihood(Density& density, const Matrix& covariates, const Parameters& parameters);

  /// The log-likelihood under the listed components. `modes` has the latent variables for each, from which
  /// the search for their mode starts, and where it leaves them.
  double evaluate(Local unit, std::span<const Local> components, double* modes);
  /// The same under all components.
  double evaluate(Local unit);

  // The rest is about the last unit evaluated.
  [[nodiscard]] std::span<const Pair> pairs() const { return pairs_; }
  [[nodiscard]] std::size_t likeliest() const;
  /// The derivatives of a pair's log density in its centre and dispersion, and then in the common parameters.
  /// Valid unless the pair is negligible.
  [[nodiscard]] const double* score(std::size_t pair) const { return &scores_[pair * score_size_]; }
  /// Adds `factor` times the gradient of a pair's `log_joint`, but for the normaliser of the prior.
  void add_joint_gradient(std::size_t pair, double factor, double* gradient) const;
  /// Adds `factor` times the gradient of the log-likelihood.
  void add_gradient(double factor, double* gradient) const;

  [[nodiscard]] const std::vector<double>& priors() const { return priors_; }
  [[nodiscard]] const double* covariates() const { return covariates_[unit_]; }
  [[nodiscard]] const UnitRows& rows() const { return rows_; }
  [[nodiscard]] const Batch& batch() const { return batch_; }
  /// The loading's effect on η.
  [[nodiscard]] const double* direction(std::size_t j) const { return &directions_[j * rows_.count]; }
  /// Axis j of the posterior of u, one standard deviation long. Its entries after the jth are zero.
  [[nodiscard]] const double* axis(std::size_t pair, std::size_t j) const {
    return &axes_[(pair * latents_ + j) * latents_];
  }

 private:
  /// Axes that one rule covers. A block of none stands for Laplace's method along all.
  struct Block {
    std::size_t size = 0;
    std::array<std::size_t, kJointAxes> axes{};
    const Rule* rule = nullptr;
  };

  /// Posterior means, for the pair whose score is being found.
  struct Means {
    std::vector<double> latent, effects;
    /// Of the log posterior's slope in u, which an exact integral would make zero.
    std::vector<double> imbalance;
    /// The density's slopes in η, and then their covariance with each effect.
    std::vector<double> slopes;
    Batch::Scalars scalars;
    SkewedStudent::Value prior;
    double shift_covariance = 0;
    double by_flatness = 0;
  };

  [[nodiscard]] std::span<const Block> blocks_of(std::size_t pair) const {
    return {blocks_.data() + block_starts_[pair], blocks_.data() + block_starts_[pair + 1]};
  }
  void find_move(std::size_t pair, std::size_t j, double* move) const;
  [[nodiscard]] double spread_of(std::size_t pair, std::size_t j);
  [[nodiscard]] const FlatEffect::Value& flat_at(std::size_t evaluation, std::size_t j) const {
    return flat_values_[evaluation * flat_ + j];
  }
  /// Scratch arrays only grow, and are never empty.
  static void grow(std::vector<double>& values, std::size_t size) {
    if (values.size() <= size) values.resize(size + 1);
  }
  /// Of the latent variables, less that of standard normal ones at 0. `first` is the law's at the first of
  /// them.
  [[nodiscard]] double log_prior(const double* latent, const SkewedStudent::Value& first) const {
    return first.log_density - dot(latent + 1, latent + 1, latents_ - 1) / 2;
  }
  [[nodiscard]] RowBlock common_columns() const {
    return {rows_.column(width_), common_factors_.size(), rows_.count};
  }
  void find_priors(const double* covariates);
  void resize_batch(std::size_t evaluations);
  /// Sets an evaluation's effects and scalars.
  void set_latents(std::size_t pair, const double* latent, std::size_t evaluation);
  /// Sets η in `count` evaluations from this one on, from their effects.
  void place(std::size_t pair, std::size_t evaluation, std::size_t count);
  /// step = S slope, for the posterior covariance S of u. Returns slope · step.
  double solve_for_latents(std::size_t pair, const double* slope, double* step) const;
  void find_axes(std::size_t pair, std::size_t evaluation, const double* mode,
                 const SkewedStudent::Value& first, double* slope);
  [[nodiscard]] double safe_share_of(const double* step, std::size_t evaluation);
  void find_modes(double* modes);
  bool step_to_mode(std::size_t pair, std::size_t evaluation, double* mode, double& floor);
  void integrate(const double* modes);
  void plan_blocks(std::size_t pair);
  [[nodiscard]] std::size_t nodes_of(std::size_t pair) const;
  void place_nodes(std::size_t pair, const double* mode);
  void weigh_nodes();
  void set_score(std::size_t pair, const double* slopes, const Batch::Scalars& scalars);
  void find_means(std::size_t pair, const double* mode);
  void add_node_to_means(std::size_t node, std::size_t middle);
  void add_laplace_terms(std::size_t pair);
  void balance_means(std::size_t pair);
  void set_integrated_score(std::size_t pair, const double* mode);
  double normalise();

  Density& density_;
  const Matrix& covariates_;
  const Parameters& parameters_;
  std::size_t width_, rank_, flat_, latents_, score_size_;
  bool has_normal_effects_;
  bool is_quadratic_;    // In the effects, given the shift.
  bool is_log_concave_;  // In all latent variables.
  SkewedStudent first_law_;
  FlatEffect flat_law_;
  double shift_deviation_;
  std::vector<Local> all_;
  std::vector<double> priors_, log_priors_;
  std::vector<double> common_factors_;  // γ, and the multiple of the common curve if there is one.

  Local unit_ = 0;
  UnitRows rows_;
  Batch batch_;
  std::vector<Pair> pairs_;
  std::vector<std::size_t> active_;
  std::vector<Block> blocks_;
  std::vector<std::size_t> block_starts_;          // Per pair. One that Laplace's method serves has none.
  std::vector<SkewedStudent::Value> node_priors_;  // Of each node's first latent variable.
  std::vector<double> log_volumes_;                // Per pair: log det of its axes.
  std::vector<double> common_, centres_, directions_, axes_, scores_, node_weights_, own_modes_, work_,
      spreads_, node_effects_, node_factors_;
  std::vector<FlatEffect::Value> flat_values_;
  Means means_;
};

}  // namespace pairfuse::mixture
