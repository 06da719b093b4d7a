#pragma once

/// Special functions. Unlike those of the C library, they write no global.
namespace pairfuse {

/// The deviance that a uniform value gains under its own distribution, over the normal one: log(πe / 6).
inline constexpr double kUniformGain = 0.353;

double log_gamma(double x);
double digamma(double x);

/// P(|T| > |t|) for Student's T. With infinite degrees of freedom, T is normal.
double student_tails(double t, double freedom);
/// The t > 0 at which `student_tails` has this value.
double student_quantile(double tails, double freedom);

}  // namespace pairfuse
