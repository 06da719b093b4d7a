#pragma once

#include "select/shapes/ellipse_fit.hpp"

namespace pairfuse {

/// The fit's criterion, with the deviance of five held-out folds in place of its BIC.
double cross_validated(const Cloud& cloud, const EllipseFit& fit);

}  // namespace pairfuse
