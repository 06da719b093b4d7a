#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pairfuse/problem.hpp"

namespace pairfuse {

/// A design of docs/options.md, with its true groups. Unset members take the design's default.
struct Simulation {
  std::string design;
  std::int64_t units = 300;
  std::int64_t seed = 1;
  int groups = 3;
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> dimensions;
  std::optional<double> separation;
  std::string correlation = "exchangeable";
  double correlation_value = 0;
  /// varying, or unit for a level per unit that is correlated with its covariates.
  std::string intercept = "varying";
};

struct Simulated {
  Problem problem;
  std::vector<std::int64_t> truth;  ///< Per unit.
  Matrix coefficients;              ///< Per group: the true per-unit coefficients.
  std::string model;
};

/// The units from `first` up to `first + count`. A unit's data depend on the seed and its number only.
/// Throws InputError.
Simulated simulate(const Simulation& simulation, std::int64_t first, std::size_t count);

}  // namespace pairfuse
