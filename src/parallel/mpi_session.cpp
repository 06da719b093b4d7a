#include <mpi.h>

#include "parallel/communicator.hpp"

// Built into the programs and not into the library, which never starts or ends MPI.
namespace pairfuse {

MpiSession::MpiSession(int& argc, char**& argv) { MPI_Init(&argc, &argv); }
MpiSession::~MpiSession() { MPI_Finalize(); }
Communicator MpiSession::world() { return Communicator(MPI_COMM_WORLD); }
void MpiSession::abort(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

}  // namespace pairfuse
