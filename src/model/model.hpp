#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/quadratic.hpp"
#include "model/traits.hpp"

namespace pairfuse {

/// (weight / 2) β_k² for each coefficient from `first` on.
struct Ridge {
  double weight = 0;
  std::size_t first = 0;
};

/// Sums over one rank's data that do not depend on the coefficients.
struct DataSums {
  /// Row weights are relative: a criterion divides the loss by this. Take it from the sums of all ranks.
  [[nodiscard]] double mean_weight() const { return weights / observations; }

  /// What the loss of docs/method.md adds to `Model::unit_loss`.
  double loss_constant = 0;
  /// What −log L adds to that loss. In a model with a variance, it is −½ Σ log weight over the values.
  double likelihood_constant = 0;
  /// The n of the BIC: rows with a positive weight.
  double observations = 0;
  /// The numbers observed: cells for means, rows otherwise, less those that units' free levels use up.
  double values = 0;
  /// Those of them beyond what the units' own coefficients use up.
  double spare_values = 0;
  /// The weight of evidence, in units of which estimates are shrunk: rows, trials or counts.
  double trials = 0;
  /// The row weights of the observations.
  double weights = 0;
};

/// Units in a run, with their coefficients: `beta` is the first one's row of a Point.
struct UnitRun {
  std::size_t first;
  std::size_t end;
  const double* beta;
  const double* shared;
};

/// Pearson's estimate of a dispersion is squares / expected · values / (values − parameters).
struct PearsonSums {
  double squares = 0;
  double expected = 0;  ///< What `squares` is on average, at the true coefficients and a dispersion of 1.
  double values = 0;    ///< The numbers observed that are free to vary.
};

class Regression;

/// The losses of one rank's units. Nothing here communicates. A new kind of model gives `sum_losses`,
/// `add_expansions` and `pearson_sums`; a new loss for a regression is only a `Family`.
class Model {
 public:
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] std::size_t units() const { return units_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const DataSums& sums() const { return sums_; }
  [[nodiscard]] const Ridge& ridge() const { return ridge_; }
  [[nodiscard]] bool has_ridge() const { return ridge_.weight > 0; }
  [[nodiscard]] const LossTraits& traits() const { return traits_; }
  [[nodiscard]] bool is_quadratic() const { return traits_.is_quadratic; }
  [[nodiscard]] bool has_dual() const { return traits_.has_dual; }
  [[nodiscard]] double steepness() const { return traits_.steepness; }
  /// How many of its coefficients the unit's rows determine.
  [[nodiscard]] double rank(std::size_t unit) const { return ranks_[unit]; }
  /// True if the unit's rows and the ridge leave a direction of β undetermined.
  [[nodiscard]] bool is_singular(std::size_t unit) const { return singular_[unit]; }

  /// The rows of a regression, with their times and residuals. Null for a model without covariates.
  [[nodiscard]] const Regression* regression() const { return regression_; }
  /// The same, if it has a working correlation, which can be set through it.
  [[nodiscard]] Regression* correlated();
  /// The same, if its loss has parameters of its own.
  [[nodiscard]] Regression* with_parameters();

  /// Σ unit_loss.
  [[nodiscard]] double loss(const Point& at) const { return sum_losses(all_units(at)); }
  /// A unit's loss above a constant that makes it small and non-negative, so that sums keep their digits.
  double unit_loss(std::size_t unit, const double* beta, const double* shared) const {
    return sum_losses({unit, unit + 1, beta, shared});
  }
  /// Σ unit_loss, with the ridge.
  [[nodiscard]] double objective(const Point& at) const;
  /// The ridge on one unit's coefficients.
  [[nodiscard]] double ridge_term(const double* beta) const;
  /// One unit's part of the objective.
  [[nodiscard]] double unit_objective(std::size_t unit, const double* beta, const double* shared) const {
    return unit_loss(unit, beta, shared) + ridge_term(beta);
  }
  /// `unit_loss` of each listed unit at each row of `centres`. It is fastest on consecutive units.
  [[nodiscard]] virtual Matrix loss_table(const std::vector<Local>& units, const Matrix& centres,
                                          const std::vector<double>& shared) const;

  /// The second-order expansion of `objective` at a point.
  void expand(const Point& at, Quadratic& expansion) const;
  /// Adds the expansion of one unit's loss, without the ridge, to a node and to the sums for γ.
  void add_unit(std::size_t unit, const double* beta, const double* shared, std::size_t node,
                Quadratic& expansion) const {
    add_expansions({unit, unit + 1, beta, shared}, node, expansion);
  }
  /// Turns the expansion at `from` into that at `to`, which differs in the listed units' β only.
  void expand_again(std::span<const Local> moved, const Point& from, const Point& to,
                    Quadratic& expansion) const;
  /// The unit's terms of Pearson's statistic.
  virtual PearsonSums pearson_sums(std::size_t unit, const double* beta, const double* shared) const = 0;

  /// The Fenchel gap of the loss between `at` and the dual point that the Newton step `step` makes
  /// stationary. Unset if that point is outside the dual's domain, or if there is no dual.
  [[nodiscard]] std::optional<double> dual_gap(const Point& at, const Point& step) const;
  /// A bound on how much the logarithm of the unit's curvature can grow along a step.
  virtual double reach(std::size_t /*unit*/, const double* /*beta*/, const double* /*shared*/,
                       const double* /*step*/, const double* /*shared_step*/) const {
    return 0;
  }
  /// True if a fitted probability or rate has vanished, as on the way to an infinite coefficient.
  virtual bool is_unbounded(std::size_t /*unit*/, const double* /*beta*/, const double* /*shared*/) const {
    return false;
  }
  /// For standard errors, the same losses with their true curvature, if this model's expansion overstates it.
  [[nodiscard]] std::unique_ptr<Model> with_exact_curvature() const;
  /// Each unit's minimiser of `loss`, where it has a closed form.
  [[nodiscard]] virtual std::optional<Point> closed_form() const { return std::nullopt; }

 protected:
  Model(std::size_t units, const Shape& shape, const Ridge& ridge, const LossTraits& traits,
        Regression* regression = nullptr)
      : traits_(traits),
        ranks_(units),
        singular_(units),
        units_(units),
        shape_(shape),
        ridge_(ridge),
        regression_(regression) {}

  void set_rank(std::size_t unit, double rank, bool is_singular) {
    ranks_[unit] = static_cast<float>(rank);
    singular_[unit] = is_singular;
  }

  DataSums sums_;
  LossTraits traits_;

 private:
  [[nodiscard]] virtual double sum_losses(const UnitRun& run) const = 0;
  /// Adds the expansions of the units' losses to the nodes from `node` on, and to the sums for γ.
  virtual void add_expansions(const UnitRun& run, std::size_t node, Quadratic& expansion) const = 0;
  [[nodiscard]] virtual std::optional<double> loss_dual_gap(const Point& /*at*/,
                                                            const Point& /*step*/) const {
    return std::nullopt;
  }

  [[nodiscard]] UnitRun all_units(const Point& at) const {
    return {0, units_, at.beta.values().data(), at.shared.data()};
  }
  void add_ridge(std::size_t unit, Quadratic& expansion) const;
  [[nodiscard]] double ridge_term(const Point& at) const;

  std::vector<float> ranks_;
  std::vector<bool> singular_;
  std::size_t units_;
  Shape shape_;
  Ridge ridge_;
  Regression* regression_;
};

/// A fitted probability or rate below this counts as vanished.
inline constexpr double kVanished = 1e-9;

/// The share of a step to take, so that it lowers a loss whose curvature can grow by e^reach along it.
double safe_share(double reach);

/// a log(a / b) − a + b, with a = b + change: the divergence between two expected counts. Unset if a < 0.
std::optional<double> count_divergence(double b, double change);

/// x log(x / total), which is 0 at x = 0.
double x_log_share(double x, double total);

}  // namespace pairfuse
