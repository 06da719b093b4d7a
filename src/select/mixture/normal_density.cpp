#include <cmath>

#include "model/exponential.hpp"
#include "select/mixture/density.hpp"
#include "select/mixture/normal_kernel.hpp"

namespace pairfuse::mixture {
namespace {

/// Residuals times the roots of their weights are AR(1), with normal or Student's innovations, which may be
/// skewed. The dispersion is the innovations' scale, and a unit's shift adds to its logarithm.
class NormalDensity : public RegressionDensity {
 public:
  NormalDensity(const Rows& rows, const Scales& scales)
      : RegressionDensity(rows, scales),
        rounding_(scales.rounding),
        has_weights_(!rows.weights.empty()),
        index_(scales.variance_index) {
    traits_ = {.offered = {.dispersion_per_group = true,
                           .scale_per_unit = true,
                           .heavy_tails = true,
                           .skew = true,
                           .variance_trend = !index_.empty(),
                           .serial = true,
                           .effect_tails = true,
                           .effect_skew = true},
               .has_variance = true,
               .steepness = 0};
    if (has_weights_) set_constants([](double, double, double weight) { return std::log(weight) / 2; });
  }

  void prepare(const Parameters& parameters) override {
    Density::prepare(parameters);
    correlation_ = terms_.serial ? std::tanh(serial_) : 0;
    first_share_ = terms_.serial ? 1 / std::cosh(serial_) : 1;
    log_first_share_ = std::log(first_share_);
    trend_ = parameters.value_of(kVarianceTrend).value_or(0);
    roots_.clear();
    law_ = {parameters.value_of(kTails), parameters.value_of(kSkew)};
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    batch.has_carries = terms_.serial;
    if (roots_.size() < rows.count) roots_.resize(rows.count, 1);
    for (std::size_t row = 0; has_weights_ && row < rows.count; ++row)
      roots_[row] = std::sqrt(rows.weights[row]);
    if (terms_.variance_trend) apply_trend(rows);
    for (std::size_t j = 0; j < batch.size; ++j) {
      if (const double dispersion = batch.scalars[j].dispersion + batch.scalars[j].shift;
          dispersion != last_dispersion_)
        precision_ = std::exp(-2 * (last_dispersion_ = dispersion));
      evaluate_one(rows, j, batch);
      if (terms_.variance_trend) add_trend_terms(rows, j, batch);
    }
  }

 private:
  void apply_trend(const UnitRows& rows) {
    places_.resize(rows.count);
    rows.predict(index_.data(), index_.size() - 1, places_.data());
    for (std::size_t row = 0; row < rows.count; ++row)
      roots_[row] = -trend_ * (places_[row] += index_.back());
    exponentiate(roots_.data(), rows.count);
    for (std::size_t row = 0; has_weights_ && row < rows.count; ++row)
      roots_[row] *= std::sqrt(rows.weights[row]);
  }

  void add_trend_terms(const UnitRows& rows, std::size_t j, Batch& batch) const {
    Batch::Scalars& out = batch.scalars[j];
    for (std::size_t row = 0, at = j * rows.count; row < rows.count; ++row, ++at) {
      out.log_density -= trend_ * places_[row];
      out.scalar_slopes[kVarianceTrend] +=
          places_[row] * ((rows.y[row] - batch.eta[at]) * batch.slopes[at] - 1);
    }
  }

  /// Under AR(1), the innovations mix neighbouring rows. Also sets the slope in the serial correlation.
  InnovationSums evaluate_serial(const UnitRows& rows, std::size_t j, Batch& batch, double& serial_slope) {
    const std::size_t count = rows.count;
    if (count == 0) return {};
    const double* eta = &batch.eta[j * count];
    double* slopes = &batch.slopes[j * count];
    double* weights = &batch.weights[j * count];
    if (factors_.size() < count) residuals_.resize(count), expected_.resize(count), factors_.resize(count, 1);
    for (std::size_t row = 0; row < count; ++row) residuals_[row] = roots_[row] * (rows.y[row] - eta[row]);
    for (std::size_t row = 1; row < count; ++row) expected_[row] = correlation_ * residuals_[row - 1];
    factors_[0] = first_share_;
    const InnovationSums sums = evaluate_innovations(
        {law_, precision_, rounding_, count, residuals_.data(), expected_.data(), factors_.data()}, slopes,
        weights);
    serial_slope = correlation_ * (slopes[0] * residuals_[0] - 1) +
                   first_share_ * first_share_ * long_dot(slopes + 1, residuals_.data(), count - 1);
    for (std::size_t row = 0; row < count; ++row) {
      slopes[row] = roots_[row] * (slopes[row] - (row + 1 < count ? correlation_ * slopes[row + 1] : 0));
      weights[row] *= roots_[row] * roots_[row];
    }
    for (std::size_t row = 1; row < count; ++row)
      batch.carries[j * count + row] = -correlation_ * roots_[row - 1] / roots_[row];
    return sums;
  }

  void evaluate_one(const UnitRows& rows, std::size_t j, Batch& batch) {
    const std::size_t count = rows.count;
    const double freedom = law_.freedom;
    double serial_slope = 0;
    const auto [squares, signed_squares, logs] =
        terms_.serial ? evaluate_serial(rows, j, batch, serial_slope)
                      : evaluate_innovations({law_, precision_, rounding_, count, rows.y,
                                              &batch.eta[j * count], roots_.data()},
                                             &batch.slopes[j * count], &batch.weights[j * count]);
    const auto n = static_cast<double>(count);
    Batch::Scalars& out = batch.scalars[j];
    out.log_density = n * (law_.log_peak - last_dispersion_) + (count > 0 ? log_first_share_ : 0) -
                      (terms_.heavy_tails ? (freedom + 1) * logs : squares) / 2;
    out.dispersion_slope = out.shift_slope = squares - n;
    // Halfway between the observed and the expected information, a step is never longer than about 1.
    out.dispersion_information = out.shift_information =
        (squares + n) * (terms_.heavy_tails ? freedom / (freedom + 3) : 1);
    out.scalar_slopes = {serial_slope, law_.by_tails(n, squares, logs), law_.by_skew(n, signed_squares)};
  }

  double rounding_;
  bool has_weights_;
  std::vector<double> index_;
  double trend_ = 0;
  std::vector<double> places_;  // Of a unit's rows on the index.
  std::vector<double> roots_;   // Of their weights, the trend included.
  // For AR(1): the residuals times those roots, what the row before predicts of each, and its innovation's
  // factor.
  std::vector<double> residuals_, expected_, factors_;
  double correlation_ = 0;
  double first_share_ = 1;  // Scales the first residual down to an innovation.
  double log_first_share_ = 0;
  SkewedStudent law_;
  double last_dispersion_ = 0;
  double precision_ = 1;
};

}  // namespace

std::unique_ptr<Density> normal_density(const Rows& rows, const Density::Scales& scales) {
  return std::make_unique<NormalDensity>(rows, scales);
}

}  // namespace pairfuse::mixture
