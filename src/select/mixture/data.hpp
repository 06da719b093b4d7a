#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/buckets.hpp"
#include "pairfuse/options.hpp"
#include "parallel/communicator.hpp"
#include "select/mixture/density.hpp"

namespace pairfuse::mixture {

/// What a mixture is fitted to: this rank's units, and what all ranks know of the whole.
struct Data {
  /// Collective. `rows` are as the model takes them, and `pooled_fit` is its fit to all of them together.
  /// `membership` has a row per unit.
  Data(Communicator communicator, const ModelType& type, const Options& options, const Rows& rows,
       const Point& pooled_fit, const Matrix& membership);

  /// One component at the pooled fit, with no term.
  [[nodiscard]] Parameters start() const;
  /// Adds the gradient of the weak priors that keep every optimum finite, and returns their logarithm.
  double add_prior(const Parameters& at, std::vector<double>& gradient) const;

  /// The coefficients of a centre that change the density: a common shift of all logits does not.
  [[nodiscard]] std::size_t free_width() const {
    return dimensions.width - (density->traits().are_shares ? 1 : 0);
  }
  [[nodiscard]] bool has_dispersion(const Terms& terms) const {
    return terms.overdispersion || density->traits().has_variance;
  }

  Communicator comm;
  Density::Scales scales;
  std::unique_ptr<Density> density;
  Dimensions dimensions;
  /// Those of the density's terms that these data can tell.
  Terms offered;
  bool has_intercept = false;
  /// Per unit: 1, and the covariates of membership, less `covariate_means` and over `covariate_deviations`.
  Matrix covariates;
  std::vector<double> covariate_means, covariate_deviations;
  /// For a centre's coefficients and then the shared ones: the mean and the precision of their prior.
  std::vector<double> pooled, precisions;
  /// The log of the pooled fit's residual scale, or of a dispersion that doubles a typical count's variance.
  double first_dispersion = 0;
};

/// Collective. Only normal rows have a rounding variance and a variance index.
Density::Scales find_scales(const Communicator& comm, const Rows& rows, const Point& pooled, bool is_normal);

/// The prior precision of a coefficient that moves a logit or a log rate by about 1: next to flat.
inline constexpr double kWeakPrecision = 0.01;
/// The prior precision of a group's log dispersion about their mean. Without it, a line through three rows
/// would be a group with a likelihood of infinity.
inline constexpr double kDispersionPrecision = 4;

/// The information about many shared terms, which costs the square of their number for every row.
struct SharedInformation {
  std::vector<double> diagonal;
  std::vector<double> schur_inverse;
  double row_information = 0;  ///< The sum over the rows that gave these.
};

/// Some of this rank's units, each counted with a weight.
struct Units {
  /// Collective. No weights stand for ones.
  Units(const Communicator& comm, std::vector<Local> listed, std::vector<double> counts = {});

  std::vector<Local> nodes;
  std::vector<double> weights;
  double total = 0;  ///< Over all ranks.
  /// It only scales steps, so the first that is found under some unit effects serves all later fits with
  /// those.
  mutable std::map<std::pair<Effects, std::size_t>, SharedInformation> shared_information;
};

}  // namespace pairfuse::mixture
