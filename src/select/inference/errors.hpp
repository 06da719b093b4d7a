#pragma once

#include <vector>

#include "pairfuse/result.hpp"
#include "select/inference/members.hpp"

namespace pairfuse {

/// With fewer units than this, their spread says too little about the error.
inline constexpr double kLeastSandwichUnits = 5;
/// The covariance is found for this many estimates at most, and the contrasts if it is and there are at most
/// this many of them. Both grow as the square of the number of clusters.
inline constexpr std::size_t kMostCovariedEstimates = 1000;
inline constexpr std::size_t kMostContrasts = 20000;

inline bool has_covariance(std::size_t clusters, const Shape& shape) {
  return clusters * shape.p + shape.q <= kMostCovariedEstimates;
}

/// What the data say about the estimates of a refit, in the data's own units (docs/inference.md).
struct Errors {
  std::vector<double> std_errors;  ///< Per estimate, as is the next.
  std::vector<Inference> inferences;
  std::vector<ErrorKind> kinds;  ///< Per part.
  std::vector<Contrast> contrasts;
  Matrix covariance;
};

/// Collective. The errors given the partition, with each variance times `inflation`. If `has_covariance`,
/// the refit must be `on_every_rank`.
Errors partition_errors(const Refit& refit, double inflation);

/// Collective. The errors of a refit that is weighted by these labels. `plain` is that of the likeliest ones.
/// Contrasts and covariance are those of the first `shown` clusters.
Errors mixture_errors(const Refit& weighted, const Refit& plain, const SoftLabels& labels, std::size_t shown);

/// Errors of the right size that are all unknown.
Errors unknown_errors(const Refit& refit);

/// The covariance that has these standard errors, and the correlations of a matrix's lower half.
Matrix with_std_errors(Matrix covariance, std::vector<double> std_errors);

/// Each estimate's value in the data's own units.
std::vector<double> estimate_values(const Design& design, const Grouped& estimate);

/// The contrasts of every pair of clusters, unless they are too many. `describe(plus, minus, contrast)` gets
/// the numbers of two estimates without flags, and sets the error and the inference of their difference.
template <class Describe>
std::vector<Contrast> find_contrasts(std::size_t clusters, std::size_t p, const std::vector<double>& values,
                                     const std::vector<Inference>& inferences, Describe describe) {
  std::vector<Contrast> contrasts;
  if (clusters * (clusters - 1) / 2 * p > kMostContrasts) return contrasts;
  for (std::size_t first = 0; first < clusters; ++first) {
    for (std::size_t minus = (first + 1) * p; minus < clusters * p; ++minus) {
      const std::size_t plus = first * p + minus % p;
      Contrast& contrast = contrasts.emplace_back(
          Contrast{static_cast<std::int64_t>(first), static_cast<std::int64_t>(minus / p), minus % p,
                   values[plus] - values[minus], std::numeric_limits<double>::quiet_NaN(), Inference()});
      const std::uint8_t flags = inferences[plus].flags | inferences[minus].flags;
      // The difference of two estimates that run off has not even a sign.
      const bool is_open = (flags & kUndetermined) != 0 || inferences[plus].flags == inferences[minus].flags;
      if (flags == 0) {
        describe(plus, minus, contrast);
      } else {
        contrast.inference.flags = is_open ? kUndetermined : kUnbounded;
      }
    }
  }
  return contrasts;
}

}  // namespace pairfuse
