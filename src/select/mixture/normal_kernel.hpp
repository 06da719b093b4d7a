#pragma once

#include <cstddef>

#include "select/mixture/skewed_student.hpp"

namespace pairfuse::mixture {

/// A unit's independent innovations, root · (y − η), and their law.
struct Innovations {
  const SkewedStudent& law;
  double precision;  ///< One over the square of their scale.
  double rounding;   ///< Added to each one's square.
  std::size_t count;
  const double* y;
  const double* eta;
  const double* roots;
};

/// With s for an innovation's square over its scale's, and w for Student's weight (ν + 1) / (ν + s), or 1:
struct InnovationSums {
  double squares = 0;         ///< Σ w s,
  double signed_squares = 0;  ///< the same with each one's sign, and without the rounding,
  double logs = 0;            ///< and Σ log(1 + s / ν).
};

/// Sets each row's slope of the log density in η, and the curvature to step by.
InnovationSums evaluate_innovations(const Innovations& rows, double* slopes, double* weights);

}  // namespace pairfuse::mixture
