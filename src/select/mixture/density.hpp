#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "base/products.hpp"
#include "base/vectors.hpp"
#include "model/registry.hpp"
#include "model/row_products.hpp"
#include "select/mixture/parameters.hpp"

namespace pairfuse::mixture {

/// One unit's rows with a positive weight, a column at a time. For counts, a "row" is a category.
struct UnitRows {
  /// η = X c + `start`, where X is the identity for counts.
  void predict(const double* coefficients, std::size_t width, double* eta,
               const double* start = nullptr) const {
    if (columns != nullptr) return combine_rows(coefficients, 1, {columns, width, count}, start, eta);
    copy_row(eta, coefficients, count);
    if (start != nullptr) add_scaled(eta, 1, start, count);
  }
  /// X' slopes.
  void project(const double* slopes, std::size_t width, double* out) const {
    columns == nullptr ? copy_row(out, slopes, count) : multiply_rows({columns, width, count}, slopes, out);
  }
  [[nodiscard]] const double* column(std::size_t a) const { return columns + a * count; }

  std::size_t count = 0;
  const double* y = nullptr;
  const double* weights = nullptr;
  const double* trials = nullptr;
  const double* offset = nullptr;
  const double* columns = nullptr;  ///< Those of x, those of z, and the common curve.
  double constant = 0;              ///< The part of log f that no parameter touches.
  std::size_t unit = 0;
  bool count_once = false;  ///< All weights and trials are 1.
};

/// Several evaluations of one unit's density, side by side so that they make vector code.
struct Batch {
  /// What an evaluation has besides its rows.
  struct Scalars {
    // The inputs: the logarithm of the dispersion, and the unit's shift.
    double dispersion = 0;
    double shift = 0;

    double log_density = 0;
    double dispersion_slope = 0;
    std::array<double, kShift> scalar_slopes{};
    double dispersion_information = 0;
    double shift_slope = 0;
    double shift_information = 0;
    /// For counts: how fast the logarithm of the information about η falls with the dispersion.
    double information_fall = 0;
  };

  /// An information that has no simple form.
  class Coupling {
   public:
    /// `weigh` at this η, for the unit that was evaluated last.
    virtual void multiply(const double* eta, const double* in, double* out) = 0;

   protected:
    ~Coupling() = default;
  };

  void resize(std::size_t evaluations, std::size_t rows);
  /// out = H in, for the information H about η in one evaluation.
  void weigh(std::size_t evaluation, const double* in, double* out) const;

  std::size_t size = 0;
  std::size_t length = 0;
  std::vector<Scalars> scalars;
  /// `length` numbers per evaluation. With serial correlation, row t has its weight on η_t + carry_t η_{t−1}.
  std::vector<double> eta, slopes, weights, carries;
  bool has_carries = false;
  bool ignores_level = false;    ///< A common shift of η changes nothing.
  Coupling* coupling = nullptr;  ///< If set, it stands in for the weights.
};

/// The density of a unit's rows given its own η: the model's loss, widened by the terms that act on rows.
/// Nothing here communicates.
class Density {
 public:
  struct Traits {
    Terms offered;  ///< The terms that it has, besides normal unit effects.
    /// A variance is estimated even without overdispersion, and log f is quadratic in η unless tails are
    /// heavy.
    bool has_variance = false;
    /// A bound on how fast the logarithm of a row's information changes with η.
    double steepness = 1;
    /// η is a logit per category, and overdispersion is a spread of units, not of rows.
    bool are_shares = false;
    /// Each unit's level has dropped out.
    bool ignores_level = false;
  };

  /// What a density takes from the data as a whole, so that `predict` can use the same.
  struct Scales {
    double mean_weight = 1;
    /// The variance that rounding adds to a response.
    double rounding = 0;
    /// The combination of x, z and 1 along which a row's log scale may change. Empty for none.
    std::vector<double> variance_index = {};
    /// The same for the combination whose square is the common curve.
    std::vector<double> curve_index = {};
  };

  virtual ~Density() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] virtual UnitRows rows(std::size_t unit) const = 0;
  /// Takes the terms and the scalars for the evaluations that follow.
  virtual void prepare(const Parameters& parameters) {
    terms_ = parameters.terms(), serial_ = parameters.value_of(kSerial).value_or(0);
  }
  /// From η and the other inputs, fills the rest of the batch.
  virtual void evaluate(const UnitRows& rows, Batch& batch) = 0;

 protected:
  Traits traits_;
  Terms terms_;
  double serial_ = 0;
};

/// A row's value of an index of `Density::Scales`, or 0 if that is empty.
inline double place_on(const std::vector<double>& index, const Rows& rows, std::size_t row) {
  const std::size_t p = rows.x.columns();
  return index.empty() ? 0
                       : dot(rows.x[row], index.data(), p) + dot(rows.z[row], &index[p], rows.z.columns()) +
                             index.back();
}

/// `rows` are as a model takes them.
std::unique_ptr<Density> make_density(const ModelType& type, const Rows& rows, const Density::Scales& scales);

/// The rows of a regression, copied into the layout of `UnitRows`.
class RegressionDensity : public Density {
 public:
  RegressionDensity(const Rows& rows, const Density::Scales& scales);
  [[nodiscard]] UnitRows rows(std::size_t unit) const final;

 protected:
  /// Sets each unit's constant to the sum of `of_row(y, trials, weight)`.
  void set_constants(double (*of_row)(double y, double trials, double weight));
  void add_to_constant(std::size_t unit, double value) { constants_[unit] += value; }
  /// Sets that trait, and centres each unit's covariates and offset, and with `has_variance` its response.
  /// Steps and priors are then measured by what changes the density.
  void ignore_levels();

 private:
  enum Column { kY, kWeights, kTrials, kOffset, kCovariates };

  std::size_t columns_;
  bool count_once_;
  std::vector<std::size_t> starts_{0};
  std::vector<double> values_;
  std::vector<double> constants_;
};

std::unique_ptr<Density> normal_density(const Rows& rows, const Density::Scales& scales);
std::unique_ptr<Density> binomial_density(const Rows& rows, const Density::Scales& scales);
std::unique_ptr<Density> poisson_density(const Rows& rows, const Density::Scales& scales);
std::unique_ptr<Density> conditional_normal_density(const Rows& rows, const Density::Scales& scales);
std::unique_ptr<Density> conditional_poisson_density(const Rows& rows, const Density::Scales& scales);
std::unique_ptr<Density> loss_density(const Rows& rows, const Density::Scales& scales,
                                      const std::shared_ptr<const Family>& family);
std::unique_ptr<Density> multinomial_density(const Rows& rows, double mean_weight);

}  // namespace pairfuse::mixture
