#pragma once

#include "base/special.hpp"
#include "pairfuse/result.hpp"

namespace pairfuse {

/// The 95% interval and the p-value of an estimate whose error has Student's law.
inline Inference student_inference(double estimate, double std_error, double freedom) {
  const double half_width = student_quantile(0.05, freedom) * std_error;
  return {estimate - half_width, estimate + half_width, student_tails(estimate / std_error, freedom)};
}

}  // namespace pairfuse
