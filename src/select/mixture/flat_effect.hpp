#pragma once

#include <cmath>
#include <numbers>

namespace pairfuse::mixture {

/// A unit effect whose density has a flat top: (1 − w) √3 erf(u / √2) + w u for a standard normal u. It is
/// uniform at w = 0 and normal at w = 1, and never has a dip. Quadrature in u meets no sharp edge.
class FlatEffect {
 public:
  /// The parameter is the log odds of w.
  explicit FlatEffect(double parameter) : normal_share_(1 / (1 + std::exp(-parameter))) {}

  struct Value {
    double effect = 0;
    double slope = 1;         ///< Its derivative in u,
    double by_parameter = 0;  ///< and in the parameter.
    double curvature = 0;     ///< What its bend adds to the information about u, at a posterior mode.
  };
  [[nodiscard]] Value at(double u) const {
    constexpr double kPeakSlope = std::numbers::sqrt2 * std::numbers::sqrt3 * std::numbers::inv_sqrtpi;
    const double uniform = std::numbers::sqrt3 * std::erf(u / std::numbers::sqrt2);
    const double own_slope = (1 - normal_share_) * kPeakSlope * std::exp(-u * u / 2);
    const double slope = own_slope + normal_share_;
    return {uniform + normal_share_ * (u - uniform), slope,
            normal_share_ * (1 - normal_share_) * (u - uniform), u * u * own_slope / slope};
  }

 private:
  double normal_share_;
};

}  // namespace pairfuse::mixture
