#pragma once

#include "model/regression.hpp"
#include "pairfuse/options.hpp"
#include "parallel/ownership.hpp"
#include "select/inference/members.hpp"

/// A loss's own parameters, such as a dispersion or a scale. All calls are collective.
namespace pairfuse {

/// Sets them to their estimates at `at`, which has a row per member. Returns the largest relative change.
double estimate_parameters(const Communicator& comm, Regression& model, const Point& at,
                           const Members& members = {});

/// Their values for the graph and the path: those that suit the given groups, or else a quick grouping. Each
/// unit's own fit would leave too little noise, and the pooled fit too much. Empty if the loss has none.
std::vector<double> pilot_parameters(const Communicator& comm, const Ownership& units, const ModelType& type,
                                     const Options& options, const Problem& problem,
                                     const ModelSettings& settings);

}  // namespace pairfuse
