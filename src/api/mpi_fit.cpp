#include "api/fit.hpp"
#include "pairfuse/pairfuse.hpp"

namespace pairfuse {

Result fit(MPI_Comm comm, Problem problem, const Options& options) {
  return fit(Communicator(comm), std::move(problem), options);
}

}  // namespace pairfuse
