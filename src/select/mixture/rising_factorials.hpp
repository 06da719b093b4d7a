#pragma once

#include <cstddef>
#include <vector>

namespace pairfuse::mixture {

/// log Γ(a + y) − log Γ(a) and its derivative in a, for many a > 0 and y ≥ 0 at once, to about 1e-7; NaN if a
/// + y is over 1e50. Unlike a difference of log Γ, it keeps its digits where a is huge, and it is vector
/// code.
class RisingFactorials {
 public:
  /// Makes room for this many pairs.
  void resize(std::size_t count);
  void set(std::size_t k, double a, double y) { starts_[k] = a, steps_[k] = y; }
  void evaluate();

  [[nodiscard]] double value(std::size_t k) const { return values_[k]; }
  [[nodiscard]] double slope(std::size_t k) const { return slopes_[k]; }

 private:
  std::size_t count_ = 0;
  std::vector<double> starts_, steps_, values_, slopes_;
};

}  // namespace pairfuse::mixture
