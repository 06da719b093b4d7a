#pragma once

#include <cstddef>
#include <span>

namespace pairfuse {

/// Within ± this, e^x is finite and positive. Beyond it, Highway's Exp returns plausible but wrong numbers.
inline constexpr double kLargestExponent = 700;

/// Replaces each x by e^x, with x held within ± `kLargestExponent`.
void exponentiate(double* values, std::size_t count);

/// Replaces each x ≥ 0 by log(1 + x).
void log_one_plus(double* values, std::size_t count);

/// Replaces each x > 0 by its logarithm.
void take_logarithms(double* values, std::size_t count);

/// log Σ e^x. The values are replaced by their shares of that sum.
double log_sum_exp(std::span<double> values);

/// The sum of `log_sum_exp` over the rows of a table, which is faster than a call for each.
double log_sum_exp_of_rows(std::span<double> values, std::size_t columns);

/// log Γ(x + 1).
double log_factorial(double x);

}  // namespace pairfuse
