#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace pairfuse {

/// SplitMix64's finaliser: nearby inputs give unrelated outputs.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31U);
}

/// A stream of random numbers named by a seed and a key, such as a unit's number. Streams cost nothing to
/// open, so a draw need not depend on which rank makes it.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t key) : state_(scramble(scramble(seed) + key)) {}

  /// In (0, 1).
  double uniform() { return (static_cast<double>(scramble(state_++) >> 12U) + 0.5) * 0x1p-52; }
  std::size_t below(std::size_t count) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::uint64_t state_;
};

/// A unit's lot in (0, 1), by which samples of units are drawn. Its stream is not that of `Random(seed,
/// unit)`, from which `simulate` makes the unit: a sample would then hold only the first group.
inline double lot_of(std::uint64_t seed, std::uint64_t unit) { return Random(~seed, unit).uniform(); }

}  // namespace pairfuse
