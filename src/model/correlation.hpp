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

  /// Multiplies a unit's rows, each `width` long and in the order of their `times`, by a matrix W with
  /// W'W = R⁻¹, in O(rows · width).
  void whiten(std::span<const double> times, double* rows, std::size_t width) const;

  Kind kind = Kind::independence;
  double value = 0;
};

}  // namespace pairfuse
