#include <cmath>
#include <numbers>

#include "base/special.hpp"
#include "select/mixture/density.hpp"

namespace pairfuse::mixture {
namespace {

/// Student's degrees of freedom stay above this, so that the marginal model has a variance.
constexpr double kLeastFreedom = 2;

/// Residuals times the roots of their weights are AR(1), with normal or Student's innovations. The dispersion
/// is the innovations' scale, and a unit's shift adds to its logarithm.
class NormalDensity : public RegressionDensity {
 public:
  NormalDensity(const Rows& rows, const Scales& scales)
      : RegressionDensity(rows, scales.mean_weight),
        rounding_(scales.rounding),
        has_weights_(!rows.weights.empty()) {
    traits_ = {.offered = {.dispersion_per_group = true,
                           .scale_per_unit = true,
                           .heavy_tails = true,
                           .serial = true},
               .has_variance = true,
               .steepness = 0};
    if (has_weights_) set_constants([](double, double, double weight) { return std::log(weight) / 2; });
  }

  void prepare(const Parameters& parameters) override {
    Density::prepare(parameters);
    correlation_ = terms_.serial ? std::tanh(serial_) : 0;
    first_share_ = terms_.serial ? 1 / std::cosh(serial_) : 1;
    log_first_share_ = std::log(first_share_);
    log_peak_ = -std::log(2 * std::numbers::pi) / 2;
    if (!terms_.heavy_tails) return;
    freedom_ = kLeastFreedom + std::exp(parameters[parameters.tails()]);
    log_peak_ =
        log_gamma((freedom_ + 1) / 2) - log_gamma(freedom_ / 2) - std::log(freedom_ * std::numbers::pi) / 2;
    peak_slope_ = (digamma((freedom_ + 1) / 2) - digamma(freedom_ / 2) - 1 / freedom_) / 2;
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    batch.has_carries = terms_.serial;
    if (roots_.size() < rows.count) roots_.resize(rows.count, 1);
    for (std::size_t row = 0; has_weights_ && row < rows.count; ++row)
      roots_[row] = std::sqrt(rows.weights[row]);
    for (std::size_t j = 0; j < batch.size; ++j) {
      if (const double dispersion = batch.scalars[j].dispersion + batch.scalars[j].shift;
          dispersion != last_dispersion_)
        precision_ = std::exp(-2 * (last_dispersion_ = dispersion));
      if (terms_.serial) {
        terms_.heavy_tails ? evaluate_one<true, true>(rows, j, batch)
                           : evaluate_one<true, false>(rows, j, batch);
      } else {
        terms_.heavy_tails ? evaluate_one<false, true>(rows, j, batch)
                           : evaluate_one<false, false>(rows, j, batch);
      }
    }
  }

 private:
  template <bool kSerial, bool kStudent>
  void evaluate_one(const UnitRows& rows, std::size_t j, Batch& batch) const {
    constexpr double kLargeProduct = 1e100;
    const std::size_t count = rows.count;
    const double* eta = &batch.eta[j * count];
    double* slopes = &batch.slopes[j * count];
    double* weights = &batch.weights[j * count];
    // On average, Student's rows have this share of the information that their weights below suggest.
    const double efficiency = kStudent ? (freedom_ + 1) / (freedom_ + 3) : 1;
    double squares = 0;
    double product = 1;  // One logarithm serves many rows.
    double logs = 0;
    double serial_slope = 0;
    double before = 0;
    for (std::size_t row = 0; row < count; ++row) {
      const double residual = roots_[row] * (rows.y[row] - eta[row]);
      const double share = kSerial && row == 0 ? first_share_ : 1;
      const double innovation = kSerial ? share * residual - correlation_ * before : residual;
      const double square = (innovation * innovation + rounding_) * precision_;
      const double weight = kStudent ? (freedom_ + 1) / (freedom_ + square) : 1;
      const double pull = weight * precision_ * innovation;
      squares += weight * square;
      slopes[row] = roots_[row] * share * pull;
      weights[row] = rows.weights[row] * share * share * weight * precision_ * efficiency;
      if (kStudent && (product *= 1 + square / freedom_) > kLargeProduct)
        logs += std::log(std::exchange(product, 1));
      if constexpr (kSerial) {
        if (row > 0) {
          slopes[row - 1] -= correlation_ * roots_[row - 1] * pull;
          batch.carries[j * count + row] = -correlation_ * roots_[row - 1] / roots_[row];
        }
        serial_slope +=
            row > 0 ? pull * before * first_share_ * first_share_ : correlation_ * (pull * innovation - 1);
        before = residual;
      }
    }
    if (kStudent) logs += std::log(product);
    const auto n = static_cast<double>(count);
    Batch::Scalars& out = batch.scalars[j];
    out.log_density = n * (log_peak_ - last_dispersion_) + (count > 0 ? log_first_share_ : 0) -
                      (kStudent ? (freedom_ + 1) * logs : squares) / 2;
    out.dispersion_slope = out.shift_slope = squares - n;
    // Halfway between the observed and the expected information, a step is never longer than about 1.
    out.dispersion_information = out.shift_information =
        (squares + n) * (kStudent ? freedom_ / (freedom_ + 3) : 1);
    out.serial_slope = serial_slope;
    out.tails_slope =
        kStudent ? (freedom_ - kLeastFreedom) * (n * peak_slope_ + (squares / freedom_ - logs) / 2) : 0;
  }

  double rounding_;
  bool has_weights_;
  std::vector<double> roots_;
  double correlation_ = 0;
  double first_share_ = 1;  // Scales the first residual down to an innovation.
  double log_first_share_ = 0;
  double freedom_ = 0;
  double log_peak_ = 0;
  double peak_slope_ = 0;
  double last_dispersion_ = 0;
  double precision_ = 1;
};

}  // namespace

std::unique_ptr<Density> normal_density(const Rows& rows, const Density::Scales& scales) {
  return std::make_unique<NormalDensity>(rows, scales);
}

}  // namespace pairfuse::mixture
