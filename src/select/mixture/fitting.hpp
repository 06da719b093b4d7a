#pragma once

#include <limits>

#include "select/mixture/criterion.hpp"
#include "select/mixture/objective.hpp"

namespace pairfuse::mixture {

/// When a fit may stop. Amounts are on the scale of the criterion.
struct Stopping {
  /// It has converged when a step promises less than this.
  double tolerance = 0;
  /// It gives up once it is plain that the criterion will stay above this.
  double bar = std::numeric_limits<double>::infinity();
  /// It counts as converged after this many rounds of steps.
  int most_rounds = 25;
  /// Only the components' own parameters move.
  bool holds_common = false;
  /// The best criterion of any fit. One that stays far above it needs fewer digits.
  double leader = std::numeric_limits<double>::infinity();
};

struct Fitted {
  Parameters parameters;
  /// −2 (log-likelihood + log prior) + `penalty`
  double criterion = 0;
  bool has_converged = false;
  /// At the parameters if the fit converged, and otherwise at earlier ones.
  Assignment assignment;
};

/// Collective. Maximises the objective by L-BFGS, scaled by the information. `cost` is that of a parameter.
Fitted fit(const Data& data, Objective objective, Parameters start, double cost, const Stopping& stopping);

/// Collective. A rough fit with each unit under the component of its label. Units with kNoLocal do not count.
Parameters fit_to_labels(const Data& data, const Units& units, std::vector<Local> labels, Parameters start);
/// Collective.
double criterion_at(const Data& data, const Units& units, const Parameters& at, double cost);

/// Shortens each part of a step to what the information can be trusted for.
void limit_step(const Data& data, const Parameters& at, std::vector<double>& step);

}  // namespace pairfuse::mixture
