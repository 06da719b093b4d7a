#pragma once

#include <cmath>

#include "select/mixture/density.hpp"
#include "select/mixture/rising_factorials.hpp"

// The dispersion of a density of counts is 1 / size, where the size is the negative binomial's, or the sum of
// the beta's or the Dirichlet's parameters.
namespace pairfuse::mixture {

inline double size_of(const Batch::Scalars& scalars) { return std::exp(-scalars.dispersion); }

/// Far from the optimum, the expected information alone would give wild steps.
inline void set_dispersion(Batch::Scalars& out, double slope, double expected_information) {
  out.dispersion_slope = slope;
  out.dispersion_information = expected_information + std::abs(slope) / 2;
}

/// With serial correlation ρ, a row's η gains ρ times the residual of the row before it.
class CountDensity : public RegressionDensity {
 public:
  using RegressionDensity::RegressionDensity;

  void evaluate(const UnitRows& rows, Batch& batch) override {
    const std::size_t total = batch.size * rows.count;
    if (scratch_.size() < 2 * total) scratch_.resize(2 * total), residuals_.resize(total);
    batch.has_carries = terms_.serial;
    if (!terms_.serial) return evaluate_rows(rows, batch);
    find_residuals(rows, batch);
    for (std::size_t first = 0; first < total; first += rows.count) {
      for (std::size_t at = first + rows.count - 1; at > first; --at) {
        batch.eta[at] += serial_ * residuals_[at - 1];
        batch.carries[at] = serial_ * batch.carries[at - 1];
      }
    }
    evaluate_rows(rows, batch);
    for (std::size_t j = 0; j < batch.size; ++j) {
      double slope = 0;
      for (std::size_t at = j * rows.count + 1; at < (j + 1) * rows.count; ++at) {
        slope += batch.slopes[at] * residuals_[at - 1];
        batch.slopes[at - 1] += batch.carries[at] * batch.slopes[at];
      }
      batch.scalars[j].scalar_slopes[kSerial] = slope;
    }
  }

 protected:
  /// Sets `residuals_`, and the batch's carries to their derivatives in η.
  virtual void find_residuals(const UnitRows& rows, Batch& batch) = 0;
  /// `evaluate` for independent rows.
  virtual void evaluate_rows(const UnitRows& rows, Batch& batch) = 0;

  std::vector<double> residuals_;
  std::vector<double> scratch_;  // Two numbers per row of the batch.
  RisingFactorials rising_;
};

}  // namespace pairfuse::mixture
