#pragma once

#include <span>
#include <vector>

#include "solver/fusion.hpp"

namespace pairfuse {

/// The coordinates (β̃, γ̃) in which the sweeps run:
///
///     γ = γ₀ + W'γ̃        β_i = β̃_i + β₀ − A(γ − γ₀)
///
/// (β₀, γ₀) is the pooled fit, A regresses the shared terms on the varying ones, and W whitens what is left
/// of them. Every β_i moves alike, so the penalty and the duals stay as they are. Single precision then
/// spends no digits on an offset, and a shared term that nearly repeats another term is no harder than any
/// other.
class Conditioning {
 public:
  /// Collective.
  explicit Conditioning(const Fusion& fusion);

  /// True if the problem's own coordinates serve as they are.
  [[nodiscard]] bool is_identity() const { return origin_.empty(); }

  /// The same function of the new coordinates, up to a constant. Not for the identity.
  void transform(const Quadratic& given, Quadratic& conditioned) const;
  void to_conditioned(Point& point) const;
  void to_original(Point& point) const;

  /// −AΔγ: the move of every β_i that makes up for as much of this move of γ as a common move can.
  [[nodiscard]] std::vector<double> compensation(std::span<const double> shared_move) const;

 private:
  void add_to_rows(double sign, Point& point) const;

  Shape shape_;
  std::vector<double> origin_;         // β₀
  std::vector<double> shared_origin_;  // γ₀
  std::vector<double> regression_;     // A', in q rows of p.
  std::vector<double> whitener_;       // W, which is lower triangular.
};

}  // namespace pairfuse
