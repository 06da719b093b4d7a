#pragma once

#include <vector>

#include "select/mixture/fitting.hpp"

namespace pairfuse::mixture {

/// The squared Mahalanobis distance between two centres, under the covariance of the unit effects plus
/// `error_share` times that of an average unit's estimate.
double squared_separation(const Data& data, const Fitted& fitted, std::size_t first, std::size_t second,
                          double error_share);

/// True if a mixture of two normals with one covariance has two modes (Robertson and Fryer, 1969).
bool is_bimodal(double squared_separation, double log_ratio_of_shares);

/// Each component's cluster, counted from 0. Clusters are the modes of the fitted distribution of the units'
/// coefficients, so components with no dip between them are one: they describe a spread that is not normal.
std::vector<Local> find_modes(const Data& data, const Fitted& fitted, double parameter_cost);

}  // namespace pairfuse::mixture
