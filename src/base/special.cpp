#include "base/special.hpp"

#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

namespace pairfuse {
namespace {

/// Beyond this, Student's law is normal to six digits, and the incomplete beta function converges slowly.
constexpr double kNormalFreedom = 1e6;

}  // namespace

double log_gamma(double x) { return Eigen::numext::lgamma(x); }
double digamma(double x) { return Eigen::numext::digamma(x); }

double student_tails(double t, double freedom) {
  if (freedom > kNormalFreedom) return std::erfc(std::abs(t) / std::numbers::sqrt2);
  return Eigen::numext::betainc(freedom / 2, 0.5, freedom / (freedom + t * t));
}

double student_quantile(double tails, double freedom) {
  // The tails are convex in t, so Newton's method rises to the root from the normal quantile.
  double t = -Eigen::numext::ndtri(tails / 2);
  if (freedom > kNormalFreedom) return t;
  const double log_peak =
      log_gamma((freedom + 1) / 2) - log_gamma(freedom / 2) - std::log(freedom * std::numbers::pi) / 2;
  for (double step = t; step > 1e-12 * t; t += step) {
    const double density = std::exp(log_peak - (freedom + 1) / 2 * std::log1p(t * t / freedom));
    step = (student_tails(t, freedom) - tails) / (2 * density);
  }
  return t;
}

}  // namespace pairfuse
