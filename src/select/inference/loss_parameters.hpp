#pragma once

#include "model/regression.hpp"
#include "pairfuse/options.hpp"
#include "parallel/ownership.hpp"
#include "select/inference/members.hpp"

/// A loss's own parameters, such as a dispersion or a scale. All calls are collective.
namespace pairfuse {

/// Sets them to their estimates at `at`, which has a row per member. Returns the largest relative change.
/// `leverage` is as in `FittedResponses`.
double estimate_parameters(const Communicator& comm, Regression& model, const Point& at,
                           const Members& members = {}, double leverage = 0);

/// Their values for the graph and the path: those that suit the given groups, or else the units' own fits or,
/// where those would leave too little of the noise, a quick grouping. Empty if the loss has none.
std::vector<double> pilot_parameters(const Communicator& comm, const Ownership& units, const ModelType& type,
                                     const Options& options, const Problem& problem,
                                     const ModelSettings& settings);

}  // namespace pairfuse
