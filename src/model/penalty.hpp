#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace pairfuse {

/// A penalty P(t; c, a) on the length t of a difference, with c = λ w and the concavity parameter a.
struct PenaltyType {
  std::string_view name;
  /// The length is the sum of magnitudes, so that each coefficient fuses on its own.
  bool separable = false;
  /// If not, P = c t and the members below do not apply.
  bool concave = false;

  double (*value)(double t, double c, double a) = nullptr;
  /// dP/dt, from the right.
  double (*slope)(double t, double c, double a) = nullptr;
  /// Replaces each edge's length by the slope there, with c = λ times its weight.
  void (*slopes)(std::span<double> lengths, const double* weights, double lambda, double a) = nullptr;
  /// The length that minimises P(x) + (ρ/2)(x − t)².
  double (*shrink)(double t, double c, double a, double rho) = nullptr;
  /// `shrink` needs a ρ above this.
  double (*least_rho)(double a) = nullptr;
  /// a must be above this.
  double least_concavity = 0;
  /// Unset if it is chosen from the data.
  std::optional<double> default_concavity = std::nullopt;
};

struct Penalty {
  const PenaltyType* type = nullptr;
  double concavity = 0;

  [[nodiscard]] double length(const double* difference, std::size_t size) const;
  [[nodiscard]] double value(double t, double c) const {
    return type->concave ? type->value(t, c, concavity) : c * t;
  }
  [[nodiscard]] double slope(double t, double c) const { return type->slope(t, c, concavity); }
  [[nodiscard]] double shrink(double t, double c, double rho) const {
    return type->shrink(t, c, concavity, rho);
  }
  [[nodiscard]] double least_rho() const { return type->concave ? type->least_rho(concavity) : 0; }
};

/// Throws InputError for an unknown name.
const PenaltyType& find_penalty(std::string_view name);

}  // namespace pairfuse
