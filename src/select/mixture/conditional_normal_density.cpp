#include <cmath>

#include "select/mixture/density.hpp"
#include "select/mixture/skewed_student.hpp"

namespace pairfuse::mixture {
namespace {

/// The density of a unit's contrasts, which is that of its rows with their level integrated out. Residuals
/// times the roots of their weights are normal and AR(1). The dispersion is the innovations' scale, and a
/// unit's shift adds to its logarithm.
class ConditionalNormalDensity : public RegressionDensity {
 public:
  ConditionalNormalDensity(const Rows& rows, const Scales& scales)
      : RegressionDensity(rows, scales), rounding_(scales.rounding) {
    // Like its level, a unit's scale is its own, and takes no part in the grouping.
    traits_ = {.offered = {.scale_per_unit = true, .serial = true, .effect_tails = true, .effect_skew = true},
               .has_variance = true,
               .steepness = 0};
    ignore_levels();
    if (!rows.weights.empty())
      set_constants([](double, double, double weight) { return std::log(weight) / 2; });
  }

  void prepare(const Parameters& parameters) override {
    Density::prepare(parameters);
    correlation_ = std::tanh(serial_);
    first_share_ = 1 / std::cosh(serial_);
  }

  void evaluate(const UnitRows& rows, Batch& batch) override {
    batch.has_carries = terms_.serial;
    batch.ignores_level = true;
    find_level(rows);
    for (std::size_t j = 0; j < batch.size; ++j) evaluate_one(rows, j, batch);
  }

 private:
  /// What does not depend on η.
  void find_level(const UnitRows& rows) {
    if (roots_.size() < rows.count) roots_.resize(rows.count), level_ = innovations_ = roots_;
    level_square_ = rows.count > 0 ? 0 : 1;
    double slope = 0;
    for (std::size_t row = 0; row < rows.count; ++row) {
      roots_[row] = rows.weights[row] == 1 ? 1 : std::sqrt(rows.weights[row]);
      level_[row] = row == 0 ? first_share_ * roots_[0] : roots_[row] - correlation_ * roots_[row - 1];
      level_square_ += level_[row] * level_[row];
      slope +=
          level_[row] * (row == 0 ? correlation_ * level_[0] : first_share_ * first_share_ * roots_[row - 1]);
    }
    log_determinant_ = rows.count > 0 ? std::log(first_share_ * first_share_ / level_square_) / 2 : 0;
    determinant_slope_ = rows.count > 0 ? slope / level_square_ - correlation_ : 0;
  }

  void evaluate_one(const UnitRows& rows, std::size_t j, Batch& batch) {
    const std::size_t count = rows.count;
    Batch::Scalars& out = batch.scalars[j];
    if (const double dispersion = out.dispersion + out.shift; dispersion != last_dispersion_)
      precision_ = std::exp(-2 * (last_dispersion_ = dispersion));
    const double* eta = &batch.eta[j * count];
    double* slopes = &batch.slopes[j * count];
    double* weights = &batch.weights[j * count];
    const auto residual = [&](std::size_t row) { return roots_[row] * (rows.y[row] - eta[row]); };
    for (std::size_t row = 0; row < count; ++row)
      innovations_[row] =
          row == 0 ? first_share_ * residual(0) : residual(row) - correlation_ * residual(row - 1);
    const double level = long_dot(level_.data(), innovations_.data(), count) / level_square_;
    add_scaled(innovations_.data(), -level, level_.data(), count);
    for (std::size_t row = 0; row < count; ++row) {
      const double root = row == 0 ? first_share_ * roots_[0] : roots_[row];
      slopes[row] = root * precision_ * innovations_[row];
      weights[row] = root * root * precision_;
    }
    double serial_slope = count > 0 ? correlation_ * innovations_[0] * innovations_[0] : 0;
    for (std::size_t row = 1; terms_.serial && row < count; ++row) {
      slopes[row - 1] -= correlation_ * roots_[row - 1] * precision_ * innovations_[row];
      batch.carries[j * count + row] = -correlation_ * roots_[row - 1] / roots_[row];
      serial_slope +=
          innovations_[row] * (residual(row - 1) - level * roots_[row - 1]) * first_share_ * first_share_;
    }
    const double contrasts = count > 0 ? static_cast<double>(count - 1) : 0;
    const double squares =
        precision_ * (long_dot(innovations_.data(), innovations_.data(), count) + contrasts * rounding_);
    out.log_density =
        log_determinant_ + contrasts * (SkewedStudent::kNormalPeak - last_dispersion_) - squares / 2;
    out.dispersion_slope = out.shift_slope = squares - contrasts;
    // Halfway between the observed and the expected information, a step is never longer than about 1.
    out.dispersion_information = out.shift_information = squares + contrasts;
    out.scalar_slopes = {terms_.serial ? precision_ * serial_slope + determinant_slope_ : 0};
  }

  double rounding_;
  double correlation_ = 0;
  double first_share_ = 1;  // Scales the first residual down to an innovation.
  double last_dispersion_ = 0;
  double precision_ = 1;
  // Of the unit at hand. `level_` has the innovations of a residual of 1 in every row.
  std::vector<double> roots_, level_, innovations_;
  double level_square_ = 1;
  double log_determinant_ = 0;
  double determinant_slope_ = 0;
};

}  // namespace

std::unique_ptr<Density> conditional_normal_density(const Rows& rows, const Density::Scales& scales) {
  return std::make_unique<ConditionalNormalDensity>(rows, scales);
}

}  // namespace pairfuse::mixture
