#pragma once

#include <map>
#include <memory>
#include <span>

#include "model/registry.hpp"
#include "model/responses.hpp"

namespace pairfuse {

/// A family's loss per unit, with η = x'β + z'γ + offset. With a working correlation, the expansion is that
/// of Fisher scoring for the estimating equations, and rows must be in time order.
class Regression final : public Model {
 public:
  Regression(const Rows& rows, const ModelSettings& settings, std::shared_ptr<const Family> family);

  [[nodiscard]] Matrix loss_table(const std::vector<Local>& listed, const Matrix& centres,
                                  const std::vector<double>& shared) const override;
  PearsonSums pearson_sums(std::size_t unit, const double* beta, const double* shared) const override;
  double reach(std::size_t unit, const double* beta, const double* shared, const double* step,
               const double* shared_step) const override;
  bool is_unbounded(std::size_t unit, const double* beta, const double* shared) const override;

  /// The same model, with the true curvature in its expansions.
  [[nodiscard]] std::unique_ptr<Model> exact_copy() const;
  /// The family's own, such as a dispersion or a scale. Setting them changes `sums` too.
  [[nodiscard]] const std::vector<double>& parameters() const { return responses_.parameters(); }
  void set_parameters(std::vector<double> values);
  [[nodiscard]] std::map<std::string, double> named_parameters() const;
  [[nodiscard]] const Family& family() const { return *family_; }
  /// Appends the unit's rows, with their weights times `weight`.
  void add_fitted(std::size_t unit, double weight, const double* beta, const double* shared,
                  FittedResponses& fitted) const;

  /// As `Family::intercept`.
  [[nodiscard]] double intercept(std::size_t unit, const double* beta, const double* shared) const;
  /// The unit's Pearson residuals, valid until the next call on this model.
  std::span<const double> pearson_residuals(std::size_t unit, const double* beta, const double* shared) const;
  [[nodiscard]] std::span<const double> times(std::size_t unit) const {
    return {times_.data() + rows_.first(unit), rows_.first(unit + 1) - rows_.first(unit)};
  }
  [[nodiscard]] const WorkingCorrelation& correlation() const { return correlation_; }
  void set_correlation(double value) {
    correlation_.value = value;
    traits_.has_dual = family_->traits().has_dual && correlation_.is_identity();
  }
  /// With this unset, the estimating equations are exact even where they may have no solution.
  void set_fading(bool fades) { fades_ = fades; }

 private:
  [[nodiscard]] double sum_losses(const UnitRun& run) const override;
  void add_expansions(const UnitRun& run, std::size_t node, Quadratic& expansion) const override;
  [[nodiscard]] std::optional<double> loss_dual_gap(const Point& at, const Point& step) const override;

  /// The end of a block: a run of units that is long enough for vector code, and short enough for the cache.
  /// The scratch arrays begin at a block's first row.
  [[nodiscard]] std::size_t block_end(std::size_t first, std::size_t end) const;
  /// Calls `visit(block)` on each block of the run.
  template <class Visit>
  void for_blocks(const UnitRun& run, Visit visit) const;
  /// x'β + z'γ for the block's rows.
  void predict(const UnitRun& block, std::vector<double>& out) const;
  /// Fills `eta_`.
  FamilyRows find_eta(const UnitRun& block) const;
  /// Fills `eta_`, `residual_` and `variance_`.
  FamilyRows find_moments(const UnitRun& block) const;
  /// Coupled rows find their moments along with their products.
  FamilyRows prepare_products(const UnitRun& block) const {
    return traits().couples_rows ? find_eta(block) : find_moments(block);
  }
  /// For a unit of a prepared block, whose rows begin at this place in the scratch arrays. Sets a row of
  /// p + q + 1 numbers per term of (β, γ): that row of the unit's information, and then its score.
  void sum_products(std::size_t unit, std::size_t place, double* products) const;
  void sum_correlated_products(std::size_t unit, std::size_t place, double* products) const;
  void sum_coupled_products(std::size_t unit, std::size_t place, double* products) const;
  /// Fills `standardised_` with the unit's columns of x and z, each less its value in a row that counts. What
  /// the level absorbs is then exactly zero.
  void find_differences(std::size_t unit) const;
  /// True if the loss depends on the row.
  [[nodiscard]] bool counts(std::size_t row) const {
    return traits().couples_rows ? origin_variances_[row] > 0 : responses_.weight(row) > 0;
  }
  /// The unit's part of `DataSums::values`.
  [[nodiscard]] double values_of(std::size_t unit) const;
  /// A bound on what `steepness` multiplies, for a step of length 1.
  [[nodiscard]] double longest_move(std::size_t unit) const;
  /// `reach` for coupled rows, from `eta_` and `move_`.
  [[nodiscard]] double coupled_reach(std::size_t unit) const;
  /// The rank of the unit's information on its first `free` coefficients.
  [[nodiscard]] std::size_t rank_of(std::size_t unit, std::size_t free) const;

  const Rows& rows_;
  Responses responses_;
  const Family* family_;
  WorkingCorrelation correlation_;
  bool fades_ = true;
  std::vector<double> times_;
  std::vector<double> longest_move_;
  std::vector<float> origin_variances_;  // For coupled rows.
  mutable std::vector<double> eta_, move_, residual_, variance_, standardised_, products_;
};

/// The model that regresses on x and z with this family. `mean` is the inverse of its link.
ModelType regression_type(ModelInfo info, std::shared_ptr<const Family> family,
                          std::function<double(double eta)> mean,
                          std::shared_ptr<const Family> conditional = nullptr);

}  // namespace pairfuse
