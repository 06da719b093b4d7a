#pragma once

#include "model/model.hpp"
#include "parallel/ownership.hpp"

/// Fits that need no graph. All calls are collective, and `nodes` is the ownership of the model's units.
namespace pairfuse {

/// The fits of independent rows that every later step starts from, in each unit's row.
struct FirstFits {
  Point pooled;
  Point shrunken;
};

/// One set of coefficients for all units, in every unit's row.
Point pooled_fit(const Communicator& comm, const Ownership& nodes, const Model& model);

/// Each unit's own fit, finite even where the optimum is not. What a unit's rows leave open keeps its pooled
/// value.
Point own_fits(const Communicator& comm, const Ownership& nodes, const Model& model,
               const FirstFits* known = nullptr);

/// Each unit's fit, drawn toward the pooled fit by the weight of about one observation.
Point shrunken_fits(const Communicator& comm, const Model& model, const Point& pooled);

/// True for means, whose own fits need no drawing in.
bool are_own_fits_finite(const Model& model);

}  // namespace pairfuse
