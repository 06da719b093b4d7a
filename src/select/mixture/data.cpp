#include "select/mixture/data.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pairfuse::mixture {
namespace {

RowLaw law_of(const ModelType& type) { return type.family ? type.family->traits().law : RowLaw::loss; }

/// Without times, or with ties, the order of rows is an accident of the file, unless AR(1) was asked for.
bool has_order(const Communicator& comm, const Options& options, const Rows& rows) {
  bool is_strict = rows.y.rows() == rows.time.size();
  for (std::size_t unit = 0; is_strict && unit < rows.units(); ++unit) {
    const std::span<const double> times(rows.time.data() + rows.first(unit),
                                        rows.time.data() + rows.first(unit + 1));
    is_strict = std::ranges::adjacent_find(times) == times.end();
  }
  return comm.all(is_strict) || options.correlation == "ar1";
}

void set_covariates(const Matrix& membership, Data& data) {
  const std::size_t width = membership.columns();
  const auto units = static_cast<double>(data.comm.count(membership.rows()));
  std::vector<double>& means = data.covariate_means = std::vector<double>(width);
  std::vector<double>& deviations = data.covariate_deviations = means;
  for (std::size_t k = 0; k < membership.values().size(); ++k)
    means[k % width] += membership.values()[k] / units;
  data.comm.sum(means);
  for (std::size_t k = 0; k < membership.values().size(); ++k)
    deviations[k % width] += std::pow(membership.values()[k] - means[k % width], 2) / units;
  data.comm.sum(deviations);
  for (double& deviation : deviations) deviation = std::sqrt(deviation);
  data.covariates = Matrix(membership.rows(), 1 + width);
  for (std::size_t unit = 0; unit < membership.rows(); ++unit) {
    data.covariates[unit][0] = 1;
    for (std::size_t a = 0; a < width; ++a)
      data.covariates[unit][1 + a] = (membership[unit][a] - means[a]) / deviations[a];
  }
}

/// Sets what depends on the size of the covariates and the response.
void measure_regression(Data& data) {
  const std::size_t terms = data.pooled.size();
  struct {
    double rows = 0;
    double residual_squares = 0;
    double responses = 0;
    double trials = 0;
  } sums;
  std::vector<double> squares(terms);
  std::vector<double> eta;
  for (std::size_t unit = 0; unit < data.covariates.rows(); ++unit) {
    const UnitRows rows = data.density->rows(unit);
    eta.resize(rows.count);
    rows.predict(data.pooled.data(), terms, eta.data());
    for (std::size_t a = 0; a < terms; ++a) squares[a] += dot(rows.column(a), rows.column(a), rows.count);
    for (std::size_t row = 0; row < rows.count; ++row) {
      sums.rows += 1;
      sums.residual_squares += rows.weights[row] * std::pow(rows.y[row] - eta[row] - rows.offset[row], 2);
      sums.responses += rows.y[row];
      sums.trials += rows.trials[row];
    }
  }
  data.comm.sum(squares);
  data.comm.sum_fields(sums);
  const Density::Traits& traits = data.density->traits();
  for (std::size_t a = 0; a < terms; ++a)
    data.precisions[a] = kWeakPrecision * std::pow(traits.steepness, 2) * squares[a] / sums.rows;
  data.first_dispersion = traits.has_variance
                              ? std::log(sums.residual_squares / sums.rows + data.scales.rounding) / 2
                              : -std::log1p(std::max(sums.responses, sums.trials) / sums.rows);
  if (sums.rows > static_cast<double>(data.comm.count(data.covariates.rows()))) return;
  // With a row per unit, these cannot be told from other terms.
  data.offered.serial = data.offered.scale_per_unit = data.offered.effect_tails = data.offered.effect_skew =
      false;
  data.offered.effects = Effects::none;
}

}  // namespace

Data::Data(Communicator communicator, const ModelType& type, const Options& options, const Rows& rows,
           const Point& pooled_fit, const Matrix& membership)
    : comm(std::move(communicator)),
      scales(find_scales(comm, rows, pooled_fit, law_of(type) == RowLaw::normal)),
      density(make_density(type, rows, scales)),
      offered(density->traits().offered) {
  const bool are_shares = density->traits().are_shares;
  dimensions = {are_shares ? rows.y.columns() : rows.x.columns(), rows.z.columns(), 1 + membership.columns()};
  has_intercept = !are_shares && !type.has_free_level && options.intercept == "varying";
  offered.serial &= has_order(comm, options, rows);
  offered.curve = !scales.curve_index.empty();
  offered.extra_zeros &= comm.any(std::ranges::count(rows.y.values(), 0) > 0);
  // A yes or a no has no variance beyond that of its mean.
  if (type.has_trials &&
      !comm.any(std::ranges::any_of(rows.trials, [](double trials) { return trials > 1; })))
    offered.overdispersion = offered.dispersion_per_group = false;
  set_covariates(membership, *this);

  // Any rank with a unit has the pooled fit. The reference category's logit is 0.
  pooled.assign(dimensions.width, rows.units() > 0 ? 0 : -std::numeric_limits<double>::infinity());
  if (rows.units() > 0) copy_row(pooled.data(), pooled_fit.beta[0], free_width());
  comm.max(pooled);
  pooled.insert(pooled.end(), pooled_fit.shared.begin(), pooled_fit.shared.end());
  precisions.assign(pooled.size(), kWeakPrecision);
  if (!are_shares) {
    measure_regression(*this);
    return;
  }
  double total = 0;
  for (std::size_t unit = 0; unit < rows.units(); ++unit) total += *density->rows(unit).trials;
  first_dispersion = -std::log1p(comm.sum(total) / static_cast<double>(comm.count(rows.units())));
}

Parameters Data::start() const {
  Parameters one(dimensions, {}, 1);
  copy_row(&one[one.centre(0)], pooled.data(), dimensions.width);
  copy_row(&one[one.shared()], pooled.data() + dimensions.width, dimensions.shared);
  one[one.dispersion(0)] = first_dispersion;
  return one;
}

double Data::add_prior(const Parameters& at, std::vector<double>& gradient) const {
  double log_prior = 0;
  const auto add = [&](std::size_t position, double mean, double precision) {
    gradient[position] -= precision * (at[position] - mean);
    log_prior -= precision * std::pow(at[position] - mean, 2) / 2;
  };
  // Dispersions and logits are drawn toward their means over the components.
  std::vector<double> means(1 + dimensions.logits);
  for (std::size_t k = 0; k < at.components(); ++k)
    add_scaled(means.data(), 1 / static_cast<double>(at.components()), &at[at.dispersion(k)], means.size());
  for (std::size_t k = 0; k < at.components(); ++k) {
    for (std::size_t a = 0; a < dimensions.width; ++a) add(at.centre(k) + a, pooled[a], precisions[a]);
    for (std::size_t a = 0; a < dimensions.logits; ++a) add(at.logits(k) + a, means[1 + a], kWeakPrecision);
    if (at.terms().dispersion_per_group) add(at.dispersion(k), means[0], kDispersionPrecision);
  }
  for (std::size_t a = dimensions.width; a < pooled.size(); ++a)
    add(at.shared() + a - dimensions.width, pooled[a], precisions[a]);
  for (std::size_t j = 0; j < at.terms().rank; ++j) {
    for (std::size_t a = 0; a < dimensions.width; ++a) add(at.loading(j) + a, 0, precisions[a]);
  }
  return log_prior;
}

Units::Units(const Communicator& comm, std::vector<Local> listed, std::vector<double> counts)
    : nodes(std::move(listed)), weights(std::move(counts)) {
  weights.resize(nodes.size(), 1);
  total = comm.sum(std::reduce(weights.begin(), weights.end()));
}

}  // namespace pairfuse::mixture
