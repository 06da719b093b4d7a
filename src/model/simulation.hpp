#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "pairfuse/problem.hpp"

namespace pairfuse {

/// A design of docs/options.md, with its true groups. Unset members take the design's default.
struct Simulation {
  std::string design;
  Global units = 300;
  Global seed = 1;
  int groups = 3;
  std::optional<Global> rows;
  std::optional<Global> dimensions;
  std::optional<double> separation;
  std::string correlation = "exchangeable";
  double correlation_value = 0;
};

struct Simulated {
  Problem problem;
  std::vector<Global> truth;  ///< Per unit.
  Matrix coefficients;        ///< Per group: the true per-unit coefficients.
  std::string model;
};

/// The units from `first` up to `first + count`. A unit's data depend on the seed and its number only.
/// Throws InputError.
Simulated simulate(const Simulation& simulation, Global first, std::size_t count);

}  // namespace pairfuse
