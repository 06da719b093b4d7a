#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace pairfuse {

/// The working correlation R between a unit's rows.
struct WorkingCorrelation {
  enum class Kind { independence, exchangeable, ar1 };

  /// Throws InputError for an unknown name.
  static Kind find(std::string_view name);

  [[nodiscard]] bool is_identity() const { return kind == Kind::independence || value == 0; }
  /// For AR(1), the correlation of successive rows this far apart: |r|^gap, with the sign of r^steps.
  [[nodiscard]] double across(double gap) const;

  /// Multiplies a unit's rows, each `width` long and in the order of their `times`, by a matrix W with
  /// W'W = R⁻¹, in O(rows · width).
  void whiten(std::span<const double> times, double* rows, std::size_t width) const;

  /// Sets `products` to X'M [X r], where M = trust · R⁻¹ + (1 − trust) I. `rows` holds [X r], with `terms`
  /// columns of X, and has room for as many rows again; it is overwritten.
  void sum_products(std::span<const double> times, double trust, double* rows, std::size_t terms,
                    double* products) const;

  Kind kind = Kind::independence;
  double value = 0;
  /// The regular step in time, at which a negative AR(1) changes its sign. 0 if there is none.
  double step = 1;
};

}  // namespace pairfuse
