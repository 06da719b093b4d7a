#pragma once

#include "select/mixture/information.hpp"

/// What the mixture BIC charges for a model.
namespace pairfuse::mixture {

double parameter_cost(double units);
/// The free parameters of a component, and of the whole.
double component_parameters(const Data& data, const Terms& terms);
double count_parameters(const Data& data, const Parameters& parameters);

/// `cost` for each parameter, and more for centres that are known very closely against their spread.
///
/// By Laplace's method, a centre costs log(n_k λ_j) along each principal axis j of the centres, where λ_j is
/// their variance over that of one unit's estimate. The BIC takes that for log m, which is far too little for
/// a few units with many rows: each would be a group. So Σ_k Σ_j max(0, log(π_k λ_j)) is added.
double penalty(const Data& data, const Parameters& at, const Information& information, double cost);

}  // namespace pairfuse::mixture
