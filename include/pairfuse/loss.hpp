#pragma once

namespace pairfuse {

/// A loss of your own for a regression, given in `Options::loss`: what a row with the response y costs at the
/// linear predictor η. It must be convex and differentiable in η. Selection and standard errors read it as
/// −log L up to a constant, so divide residuals by their scale. docs/library.md has an example.
class Loss {
 public:
  virtual ~Loss() = default;

  [[nodiscard]] virtual double value(double y, double eta) const noexcept = 0;
  /// The derivative of `value` in η.
  [[nodiscard]] virtual double slope(double y, double eta) const noexcept = 0;
  /// The second derivative, for standard errors.
  [[nodiscard]] virtual double curvature(double y, double eta) const noexcept = 0;
  /// The curvature that the solver steps by, which must be positive. If the second derivative can vanish,
  /// give that of a parabola which touches the loss at η and lies above it.
  [[nodiscard]] virtual double step_curvature(double y, double eta) const noexcept {
    return curvature(y, eta);
  }
  /// A bound on how fast the logarithm of `step_curvature` changes with η, which limits the length of a step:
  /// 1 for the logistic and Poisson losses. With parabolas above the loss, every step is safe, and 0 will do.
  [[nodiscard]] virtual double steepness() const noexcept { return 1; }
  /// The response that is expected at η, for `predict`.
  [[nodiscard]] virtual double mean(double eta) const noexcept { return eta; }
};

}  // namespace pairfuse
