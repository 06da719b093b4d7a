#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "base/special.hpp"

namespace pairfuse::mixture {

/// A normal or Student's density with its mode at 0, whose right half is stretched by e^κ and whose left half
/// by e^−κ (Fernández and Steel, 1998).
struct SkewedStudent {
  /// The degrees of freedom stay above this, so that the marginal model has a variance.
  static constexpr double kLeastFreedom = 2;
  /// |κ| stays below this. A steeper side would be a wall, which quadrature cannot follow.
  static constexpr double kMostSkew = 1.2;
  /// The long side counts as having at least this curvature, so that steps do not leap over the short one.
  static constexpr double kLeastCurvature = 0.4;

  SkewedStudent() = default;
  /// `tails` is log(ν − 2), and κ is `kMostSkew` × tanh(`skew`). Without them, it is normal and symmetric.
  SkewedStudent(std::optional<double> tails, std::optional<double> skew) {
    if (tails) {
      freedom = kLeastFreedom + std::exp(*tails);
      log_peak =
          log_gamma((freedom + 1) / 2) - log_gamma(freedom / 2) - std::log(freedom * std::numbers::pi) / 2;
      peak_by_freedom_ = (digamma((freedom + 1) / 2) - digamma(freedom / 2) - 1 / freedom) / 2;
      efficiency_ = (freedom + 1) / (freedom + 3);
    }
    const double stretch = kMostSkew * std::tanh(skew.value_or(0));
    log_peak -= std::log(std::cosh(stretch));
    peak_by_stretch_ = -std::tanh(stretch);
    stretch_by_skew_ = skew ? kMostSkew - stretch * stretch / kMostSkew : 0;
    right_ = std::exp(-2 * stretch);
    left_ = 1 / right_;
  }

  /// What x² is multiplied by on its side.
  [[nodiscard]] double precision(double x) const { return x > 0 ? right_ : left_; }
  /// The curvature to step by, at a point with this precision and weight (ν + 1) / (ν + square).
  [[nodiscard]] double curvature(double side_precision, double weight) const {
    return std::max(side_precision, kLeastCurvature) * weight * efficiency_;
  }
  /// The derivatives of the log density of `count` values in the two parameters, given Σ weight · square, the
  /// same with each value's sign, and Σ log(1 + square / ν).
  [[nodiscard]] double by_tails(double count, double squares, double logs) const {
    return freedom > 0
               ? (freedom - kLeastFreedom) * (count * peak_by_freedom_ + (squares / freedom - logs) / 2)
               : 0;
  }
  [[nodiscard]] double by_skew(double count, double signed_squares) const {
    return stretch_by_skew_ * (count * peak_by_stretch_ + signed_squares);
  }

  struct Value {
    double log_density = 0;  ///< Less the standard normal's at 0.
    double pull = 0;         ///< Minus its derivative.
    double curvature = 0;
    double by_tails = 0;
    double by_skew = 0;
  };
  [[nodiscard]] Value at(double x) const {
    const double square = precision(x) * x * x;
    const double weight = freedom > 0 ? (freedom + 1) / (freedom + square) : 1;
    const double logs = freedom > 0 ? std::log1p(square / freedom) : 0;
    return {log_peak - kNormalPeak - (freedom > 0 ? (freedom + 1) * logs : square) / 2,
            weight * precision(x) * x, curvature(precision(x), weight), by_tails(1, weight * square, logs),
            by_skew(1, std::copysign(weight * square, x))};
  }

  static constexpr double kNormalPeak = -0.9189385332046728;  // −½ log 2π
  double freedom = 0;                                         ///< ν, or 0 for a normal.
  double log_peak = kNormalPeak;

 private:
  double peak_by_freedom_ = 0;
  double peak_by_stretch_ = 0;
  double stretch_by_skew_ = 0;
  double efficiency_ =
      1;  // On average, Student's values hold this share of the information that their weights say.
  double right_ = 1;
  double left_ = 1;
};

}  // namespace pairfuse::mixture
