#pragma once

#include "pairfuse/catalogue.hpp"
#include "pairfuse/error.hpp"
#include "pairfuse/fit.hpp"
#include "pairfuse/loss.hpp"
#include "pairfuse/options.hpp"
#include "pairfuse/prediction.hpp"
#include "pairfuse/problem.hpp"
#include "pairfuse/result.hpp"
#include "pairfuse/simulation.hpp"
#include "pairfuse/tree.hpp"

// A library that was built with MPI puts its header on the path.
#if __has_include(<mpi.h>)
#include <mpi.h>

namespace pairfuse {

/// Fits the path and selects a partition. Collective over `comm`; MPI must be initialised.
/// Bad input throws InputError on all ranks. Move the problem in to spare a copy of the data.
Result fit(MPI_Comm comm, Problem problem, const Options& options);

}  // namespace pairfuse
#endif
