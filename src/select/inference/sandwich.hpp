#pragma once

#include <vector>

#include "select/inference/information.hpp"

namespace pairfuse {

/// Sums over units of the products of their moves e and ψ, which `Combination` defines.
struct MoveProducts {
  /// Σ (e + w'ψ)². It leaves out that a unit with several members moves several clusters.
  [[nodiscard]] double variance(const Combination& combination) const;

  std::vector<double> own;  ///< Per estimate of a part: Σ e²,
  Matrix cross;             ///< and Σ e ψ.
  Matrix shared;            ///< Σ ψ ψ'
};

/// Sums over units of their shares h of an estimate's model-based variance.
struct VarianceShares {
  void add(double share);
  VarianceShares operator+(const VarianceShares& other) const;
  /// Half the variance of these units' part of the corrected sandwich, over the model-based variance squared
  /// (Bell and McCaffrey's formula for one coefficient). Where the shares sum to 1, it is one over the
  /// degrees of freedom.
  [[nodiscard]] double noise() const { return squares + levered * levered - levered_squares; }

  double total = 0;
  double squares = 0;
  double levered = 0;  ///< Σ f, with f = h² / (1 − h),
  double levered_squares = 0;
};

/// The sandwich over units, with the members' weights taken as known.
struct Sandwich {
  MoveProducts plain;
  /// Of the scores (I − H A⁻¹)^−½ U, whose squares are unbiased if the model's variances are right.
  MoveProducts corrected;
  /// Per estimate. For that of a part, they are over its own members.
  std::vector<VarianceShares> shares;
  /// If asked for, the plain sums of all products of all e and ψ.
  Matrix joint;
};

/// Collective. `with_joint` needs a refit that is `on_every_rank`.
Sandwich find_sandwich(const Refit& refit, const Information& information, bool with_joint);

/// Σ (e + w'ψ)², from `Sandwich::joint`.
double joint_variance(const Matrix& joint, const Combination& combination);

}  // namespace pairfuse
