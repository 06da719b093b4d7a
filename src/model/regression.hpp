#pragma once

#include <array>
#include <memory>
#include <span>

#include "model/registry.hpp"

namespace pairfuse {

/// A run of rows, with y per trial.
struct FamilyRows {
  std::size_t count = 0;
  const double* eta = nullptr;
  const double* y = nullptr;
};

/// An exponential family with its canonical link: the loss per trial is b(η) − y η.
class Family {
 public:
  virtual ~Family() = default;

  /// The loss above its infimum, which `saturated` holds for each row.
  virtual void losses(const FamilyRows& rows, const double* saturated, double* loss) const = 0;
  /// y − b'(η) and b''(η).
  virtual void moments(const FamilyRows& rows, double* residual, double* variance) const = 0;
  /// The infimum over η of the loss.
  [[nodiscard]] virtual double saturated(double y) const = 0;
  /// What −log L adds to the loss of a row with this many trials.
  [[nodiscard]] virtual double likelihood_constant(double y, double trials) const = 0;

  [[nodiscard]] virtual bool is_quadratic() const { return false; }
  /// False if `moments` may overstate b''(η), or `divergence` is unknown.
  [[nodiscard]] virtual bool has_dual() const { return true; }
  /// The same family with the true b''(η), if `moments` may overstate it.
  [[nodiscard]] virtual std::unique_ptr<const Family> with_exact_curvature() const { return nullptr; }
  /// A bound on how fast the logarithm of the variance changes with η.
  [[nodiscard]] virtual double steepness() const { return 1; }
  /// True if e^η is the rate of a count.
  [[nodiscard]] virtual bool has_rates() const { return false; }
  /// In a unit whose rows' variances differ by more than this factor, a working correlation fades out.
  [[nodiscard]] virtual double widest_safe_ratio() const { return 200; }
  /// True if a move of η in this direction can raise the variance.
  [[nodiscard]] virtual bool raises_variance(double eta, double move) const = 0;
  /// About minus the logarithm of the variance at η.
  [[nodiscard]] virtual double depth(double eta) const = 0;
  /// The divergence from the mean at η to that mean plus variance · move. Unset outside the domain.
  [[nodiscard]] virtual std::optional<double> divergence(double eta, double variance, double move) const = 0;
};

/// A generalised linear model per unit, with η = x'β + z'γ + offset. With a working correlation, the
/// expansion is that of Fisher scoring for the estimating equations, and rows must be in time order.
class Regression : public Model {
 public:
  Regression(const Rows& rows, const ModelSettings& settings, std::unique_ptr<const Family> family);

  [[nodiscard]] double loss(const Point& at) const override;
  double unit_loss(std::size_t unit, const double* beta, const double* shared) const override;
  [[nodiscard]] Matrix loss_table(const std::vector<Local>& listed, const Matrix& centres,
                                  const std::vector<double>& shared) const override;
  void expand_again(std::span<const Local> moved, const Point& from, const Point& to,
                    Quadratic& expansion) const override;
  [[nodiscard]] bool is_quadratic() const override { return family_->is_quadratic(); }
  [[nodiscard]] bool has_dual() const override { return family_->has_dual() && correlation_.is_identity(); }
  double reach(std::size_t unit, const double* beta, const double* shared, const double* step,
               const double* shared_step) const override;
  [[nodiscard]] bool is_singular(std::size_t unit) const override { return singular_[unit]; }
  bool is_unbounded(std::size_t unit, const double* beta, const double* shared) const override;

  [[nodiscard]] std::unique_ptr<Model> with_exact_curvature() const override;
  [[nodiscard]] double rank(std::size_t unit) const override { return ranks_[unit]; }

  /// The unit's loss, and its first two derivatives as β moves in this direction.
  std::array<double, 3> along(std::size_t unit, const double* beta, const double* shared,
                              const double* direction) const;
  [[nodiscard]] double steepness() const override { return family_->steepness(); }
  [[nodiscard]] bool has_rates() const { return family_->has_rates(); }
  /// Sets a row per term of (β, γ): that row of the unit's information, and then its estimating function.
  void find_products(std::size_t unit, const double* beta, const double* shared, double* products) const;
  /// The unit's Pearson residuals, valid until the next call on this model.
  std::span<const double> pearson_residuals(std::size_t unit, const double* beta, const double* shared) const;
  [[nodiscard]] std::span<const double> times(std::size_t unit) const {
    return {times_.data() + rows_.first(unit), rows_.first(unit + 1) - rows_.first(unit)};
  }
  [[nodiscard]] const WorkingCorrelation& correlation() const { return correlation_; }
  void set_correlation(double value) { correlation_.value = value; }
  /// With this unset, the estimating equations are exact even where they may have no solution.
  void set_fading(bool fades) { fades_ = fades; }

 private:
  void expand_loss(const Point& at, Quadratic& expansion) const override;
  [[nodiscard]] std::optional<double> loss_dual_gap(const Point& at, const Point& step) const override;

  /// Units in a row, whose coefficients are rows of a Point. The scratch arrays begin at the first one's
  /// first row.
  struct Block {
    std::size_t first;
    std::size_t end;
    const double* beta;
    const double* shared;
  };

  /// Calls `visit(block)` on runs of units that are long enough for vector code, and short enough for the
  /// cache.
  template <class Visit>
  void for_blocks(const Point& at, Visit visit) const;
  /// x'β + z'γ for the block's rows.
  void predict(const Block& block, std::vector<double>& out) const;
  /// Fills `eta_`.
  FamilyRows find_eta(const Block& block) const;
  /// Fills `eta_`, `residual_` and `variance_`, and returns the row count.
  std::size_t find_moments(const Block& block) const;
  [[nodiscard]] double block_loss(const Block& block) const;
  /// `find_products` for a unit whose moments have been found, from this place in the scratch arrays on.
  void sum_products(std::size_t unit, std::size_t place, double* products) const;
  void sum_correlated_products(std::size_t unit, std::size_t place, double* products) const;
  /// The rank of the first `free` columns of the unit's x.
  [[nodiscard]] std::size_t rank_of(std::size_t unit, std::size_t free) const;

  const Rows& rows_;
  std::unique_ptr<const Family> family_;
  WorkingCorrelation correlation_;
  bool fades_ = true;
  std::vector<double> y_;        // Per trial.
  std::vector<double> weights_;  // Row weight times trials.
  std::vector<double> saturated_;
  std::vector<double> times_;
  std::vector<bool> singular_;
  std::vector<double> ranks_;
  std::vector<double> longest_row_;  // Per unit: the largest norm of an (x, z).
  mutable std::vector<double> eta_, move_, residual_, variance_, standardised_;
};

/// Adds the expansion at (β, γ) that has these products of `Regression::find_products` to a node.
void add_products(const double* products, const double* beta, const double* shared, std::size_t node,
                  Quadratic& expansion);

template <class FamilyType>
std::unique_ptr<Model> make_regression(const Rows& rows, const ModelSettings& settings) {
  return std::make_unique<Regression>(rows, settings, std::make_unique<FamilyType>());
}

}  // namespace pairfuse
