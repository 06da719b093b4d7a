#pragma once

#include <cmath>
#include <unordered_map>

#include "base/special.hpp"
#include "pairfuse/result.hpp"

namespace pairfuse {

/// The two tails that a 95% interval leaves out.
inline constexpr double kIntervalTails = 0.05;

/// Gives 95% intervals and p-values of estimates whose errors have Student's law. A quantile is slow to find,
/// and among many clusters the same degrees of freedom come again and again.
class StudentIntervals {
 public:
  Inference operator()(double estimate, double std_error, double freedom) {
    if (std::isnan(std_error + freedom)) return {};
    constexpr double kStepsPerDegree = 100;
    const double rounded = std::round(kStepsPerDegree * freedom) / kStepsPerDegree;
    const auto [known, is_new] = quantiles_.try_emplace(rounded);
    if (is_new) known->second = student_quantile(kIntervalTails, rounded);
    const double half_width = known->second * std_error;
    return {.lower = estimate - half_width,
            .upper = estimate + half_width,
            .p_value = student_tails(estimate / std_error, rounded),
            .freedom = rounded};
  }

 private:
  std::unordered_map<double, double> quantiles_;
};

/// The same for one estimate.
inline Inference student_inference(double estimate, double std_error, double freedom) {
  return StudentIntervals()(estimate, std_error, freedom);
}

}  // namespace pairfuse
