#pragma once

#include <vector>

#include "api/fit.hpp"
#include "base/random.hpp"
#include "pairfuse/pairfuse.hpp"
#include "parallel/ownership.hpp"

/// Small problems that every rank makes whole, and then shares out.
namespace pairfuse::test {

/// The ranks that run this test: those of MPI, or threads.
Communicator world();

/// One row per unit.
struct Whole {
  Matrix y;
  std::vector<Edge> edges;
};

/// Points round a few centres, and each pair joined with this probability.
Whole random_points(Random& random, std::size_t units, std::size_t p, double density);

/// Uneven ranges; with three ranks or more, rank 1 has nothing.
Ownership uneven_shares(const Communicator& comm, std::size_t total);

Matrix share_of(const Matrix& whole, const Ownership& units);
Problem share_of(const Communicator& comm, const Whole& whole);

Options solve_only(std::vector<double> lambdas, double tolerance);

Result fit_whole(const Communicator& comm, const Whole& whole, const Options& options);

/// `coefficients[labels]`, for all units.
Matrix gather_estimate(const Communicator& comm, const Clustering& clustering);

/// F for the means model with the l2 penalty, by its definition.
double means_objective(const Whole& whole, double lambda, const Matrix& beta);

}  // namespace pairfuse::test
