#include <gtest/gtest.h>

#include "support/problems.hpp"

namespace pairfuse::test {
namespace {

/// Two points that are this far apart, and joined by an edge, each move by λ toward the other.
TEST(Mpi, FitsDifferentProblemsOnSubCommunicatorsAtOnce) {
  const Communicator all = world();
  const int side = all.rank() % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(all.handle(), side, -all.rank(), &half);
  {
    const Communicator comm(half);
    const double apart = 10 + 5 * side;
    const Whole whole{Matrix(2, 1, {0, apart}), {{0, 1}}};
    // Paths of different lengths would hang on any call to the world's communicator.
    const Result result = fit(half, share_of(comm, whole),
                              solve_only(side == 0 ? std::vector{1.0} : std::vector{1.0, 2.0}, 1e-10));
    const Matrix beta = gather_estimate(comm, result.fits[0].estimate);
    EXPECT_NEAR(beta[0][0], 1, 1e-4);
    EXPECT_NEAR(beta[1][0], apart - 1, 1e-4);
  }
  MPI_Comm_free(&half);
}

TEST(Mpi, ANullCommunicatorIsRefused) { EXPECT_THROW(fit(MPI_COMM_NULL, {}, {}), InputError); }

TEST(Mpi, AnIntercommunicatorIsRefused) {
  const Communicator comm = world();
  if (comm.size() == 1) GTEST_SKIP();
  const int side = comm.rank() % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm across = MPI_COMM_NULL;
  MPI_Comm_split(comm.handle(), side, 0, &half);
  MPI_Intercomm_create(half, 0, comm.handle(), 1 - side, 0, &across);
  EXPECT_THROW(Communicator{across}, InputError);
  MPI_Comm_free(&across);
  MPI_Comm_free(&half);
}

TEST(Mpi, AFailureToCopyIsThrownIfTheCallersHandlerReturns) {
  const Communicator callers = Communicator(MPI_COMM_SELF);
  MPI_Comm_set_errhandler(callers.handle(), MPI_ERRORS_RETURN);
  int key = 0;
  MPI_Comm_create_keyval([](MPI_Comm, int, void*, void*, void*, int*) { return MPI_ERR_OTHER; },
                         MPI_COMM_NULL_DELETE_FN, &key, nullptr);
  MPI_Comm_set_attr(callers.handle(), key, nullptr);
  MPI_Comm_free_keyval(&key);
  EXPECT_THROW(Communicator{static_cast<MPI_Comm>(callers.handle())}, Error);
}

}  // namespace
}  // namespace pairfuse::test
