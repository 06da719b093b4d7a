#pragma once

#include "model/family.hpp"

namespace pairfuse {

/// A loss that couples a unit's rows and ignores their common level, as a conditional or a partial likelihood
/// does. A new one needs only `evaluate`.
class BlockFamily : public Family {
 public:
  void losses(const FamilyRows& rows, double* loss) const final;
  void moments(const FamilyRows& rows, double* residual, double* variance) const final;
  void evaluate(const FamilyRows& unit, const UnitValues& out) const override = 0;
  double constants(const FamilyRows& rows, double* saturated) const final;
  /// This holds for a sum of log Σ exp over outcomes, each of which adds up the η of `draws` rows.
  [[nodiscard]] std::optional<double> dual_gap(const FamilyRows& rows, const double* variance,
                                               const double* move) const final;

 protected:
  explicit BlockFamily(LossTraits traits);

  /// `constants` for one unit.
  virtual double unit_constants(const FamilyRows& /*unit*/, double* /*saturated*/) const { return 0; }
  [[nodiscard]] virtual double draws(const FamilyRows& /*unit*/) const { return 1; }
  /// Sets all to zero, as for a unit that says nothing.
  static void clear(const FamilyRows& unit, const UnitValues& out);
};

/// The likelihoods of the rows given their sum, which is sufficient for the unit's intercept.
std::shared_ptr<const Family> conditional_gaussian();
std::shared_ptr<const Family> conditional_binomial();
std::shared_ptr<const Family> conditional_poisson();

}  // namespace pairfuse
