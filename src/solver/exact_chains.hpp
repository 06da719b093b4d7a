#pragma once

#include "solver/solver.hpp"

namespace pairfuse {

/// Collective. Where the problem is one `Chain` for each coefficient, a solver that takes the exact solution
/// to the certificate, and turns to the `general` one only if rounding has spoilt it. Otherwise the general
/// one.
std::unique_ptr<Solver> with_exact_chains(const Fusion& fusion, Monitor& monitor,
                                          decltype(Method::make) general);

}  // namespace pairfuse
