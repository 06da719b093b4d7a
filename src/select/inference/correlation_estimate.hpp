#pragma once

#include "model/regression.hpp"
#include "parallel/ownership.hpp"
#include "select/inference/members.hpp"

namespace pairfuse {

/// Collective. `WorkingCorrelation::step` for rows that are in time order.
double find_time_step(const Communicator& comm, const Rows& rows);

/// Collective. The working correlation by moments: the mean product of a unit's Pearson residuals at this
/// point, over their mean square, kept where R is positive definite. With members, the point has a row for
/// each.
double estimate_correlation(const Communicator& comm, const Regression& model, const Point& at,
                            const Members& members = {});

/// Collective. The estimate that the penalised fits use, from a quick grouping of the units: one pooled fit
/// would take the differences between groups for correlation, and the units' own fits would absorb it.
/// `labels` has that grouping, and `at` is the pooled fit.
double pilot_correlation(const Ownership& nodes, const Communicator& comm, const Regression& model,
                         const std::vector<Local>& labels, Point at);

/// Collective. Throws InputError unless R is positive definite for every unit with this value.
void require_valid_correlation(const Communicator& comm, const Regression& model, double value);

}  // namespace pairfuse
