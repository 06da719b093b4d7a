#pragma once

#include "solver/solver.hpp"

namespace pairfuse {

/// Collective. The solver that the monitor's options name. The default method gives way to an interior-point
/// one on a short chain or tree whose units do not determine their own coefficients: with a time trend,
/// neighbours leave nearly the same direction open, and sweeps drift along it for ever.
std::unique_ptr<Solver> make_solver(const Fusion& fusion, Monitor& monitor);

}  // namespace pairfuse
