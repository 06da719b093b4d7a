#include "parallel/memory.hpp"

#include <unistd.h>

#include <fstream>

namespace pairfuse {

double total_memory(const Communicator& comm) {
  int ranks_here = 1;
  if (comm.size() > 1) {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(comm.handle(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &ranks_here);
    MPI_Comm_free(&machine);
  }
  return comm.sum(static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)) /
                  ranks_here);
}

Global peak_resident_bytes() {
  // Unlike getrusage, this leaves out the process that started this one.
  std::ifstream status("/proc/self/status");
  Global kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

}  // namespace pairfuse
