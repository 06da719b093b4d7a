#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/quadratic.hpp"

namespace pairfuse {

/// (weight / 2) β_k² for each coefficient from `first` on.
struct Ridge {
  double weight = 0;
  std::size_t first = 0;
};

/// Sums over one rank's data that do not depend on the coefficients.
struct DataSums {
  /// What the loss of docs/method.md adds to `Model::unit_loss`.
  double loss_constant = 0;
  /// What −log L adds to that loss, in a model without a variance.
  double likelihood_constant = 0;
  /// The n of the BIC: rows with a positive weight.
  double observations = 0;
  /// The numbers observed: cells for means, rows otherwise.
  double values = 0;
  /// Those of them beyond what the units' own coefficients use up.
  double spare_values = 0;
  /// The weight of evidence, in units of which estimates are shrunk: rows, trials or counts.
  double trials = 0;
};

/// The losses of one rank's units. Nothing here communicates.
class Model {
 public:
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] std::size_t units() const { return units_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const DataSums& sums() const { return sums_; }
  [[nodiscard]] bool has_ridge() const { return ridge_.weight > 0; }

  /// Σ unit_loss, with the ridge.
  [[nodiscard]] double objective(const Point& at) const;
  /// One unit's part of that.
  [[nodiscard]] double unit_objective(std::size_t unit, const double* beta, const double* shared) const {
    return unit_loss(unit, beta, shared) + ridge_term(beta);
  }
  /// The second-order expansion of `objective` at a point.
  void expand(const Point& at, Quadratic& expansion) const;
  /// Turns the expansion at `from` into that at `to`, which differs in the listed units' β only.
  virtual void expand_again(std::span<const Local> /*moved*/, const Point& /*from*/, const Point& to,
                            Quadratic& expansion) const {
    expand(to, expansion);
  }
  /// The Fenchel gap of the loss between `at` and the dual point that the Newton step `step` makes
  /// stationary. Unset if that point is outside the dual's domain, or if there is no dual.
  [[nodiscard]] std::optional<double> dual_gap(const Point& at, const Point& step) const;

  /// Σ unit_loss.
  [[nodiscard]] virtual double loss(const Point& at) const;
  /// A unit's loss above a constant that makes it small and non-negative, so that sums keep their digits.
  virtual double unit_loss(std::size_t unit, const double* beta, const double* shared) const = 0;

  /// `unit_loss` of each listed unit at each row of `centres`.
  [[nodiscard]] virtual Matrix loss_table(const std::vector<Local>& units, const Matrix& centres,
                                          const std::vector<double>& shared) const;
  /// Adds to record k the expansion at centre k of the listed units' losses, with the weights in column k.
  /// A regression does without this.
  virtual void expand_groups(const std::vector<Local>& /*units*/, const Matrix& /*weights*/,
                             const Matrix& /*centres*/, Quadratic& /*sums*/) const {}
  /// How many of its coefficients the unit's rows determine.
  [[nodiscard]] virtual double rank(std::size_t unit) const = 0;

  /// True if the expansion is the loss itself, the same at every point. Such a model has a variance.
  [[nodiscard]] virtual bool is_quadratic() const = 0;
  /// False unless the expansion has the loss's own derivatives, which an estimating function or a user's loss
  /// need not.
  [[nodiscard]] virtual bool has_dual() const { return true; }
  /// A bound on how fast the logarithm of a row's curvature changes with its linear predictor.
  [[nodiscard]] virtual double steepness() const { return 1; }
  /// A bound on how much the logarithm of the unit's curvature can grow along a step.
  virtual double reach(std::size_t /*unit*/, const double* /*beta*/, const double* /*shared*/,
                       const double* /*step*/, const double* /*shared_step*/) const {
    return 0;
  }
  /// True if the unit's rows leave a direction of β undetermined.
  [[nodiscard]] virtual bool is_singular(std::size_t unit) const = 0;
  /// True if a fitted probability or rate has vanished, as on the way to an infinite coefficient.
  virtual bool is_unbounded(std::size_t /*unit*/, const double* /*beta*/, const double* /*shared*/) const {
    return false;
  }
  /// For standard errors, the same losses with their true curvature, if this model's expansion overstates it.
  [[nodiscard]] virtual std::unique_ptr<Model> with_exact_curvature() const { return nullptr; }
  /// Each unit's minimiser of `loss`, where it has a closed form.
  [[nodiscard]] virtual std::optional<Point> closed_form() const { return std::nullopt; }

 protected:
  Model(std::size_t units, const Shape& shape, const Ridge& ridge)
      : units_(units), shape_(shape), ridge_(ridge) {}

  [[nodiscard]] const Ridge& ridge() const { return ridge_; }
  void add_ridge(std::size_t unit, Quadratic& expansion) const;
  /// Adds the expansion of `loss` to a zeroed one.
  virtual void expand_loss(const Point& at, Quadratic& expansion) const = 0;
  [[nodiscard]] virtual std::optional<double> loss_dual_gap(const Point& /*at*/,
                                                            const Point& /*step*/) const {
    return std::nullopt;
  }

  DataSums sums_;

 private:
  [[nodiscard]] double ridge_term(const Point& at) const;
  [[nodiscard]] double ridge_term(const double* beta) const;

  std::size_t units_;
  Shape shape_;
  Ridge ridge_;
};

/// Curvature per trial is kept above this, so that a coefficient on its way to infinity comes to rest.
inline constexpr double kLeastCurvature = 1e-18;
/// A fitted probability or rate below this counts as vanished.
inline constexpr double kVanished = 1e-9;

/// a log(a / b) − a + b, with a = b + change: the divergence between two expected counts. Unset if a < 0.
std::optional<double> count_divergence(double b, double change);

/// x log(x / total), which is 0 at x = 0.
double x_log_share(double x, double total);

}  // namespace pairfuse
