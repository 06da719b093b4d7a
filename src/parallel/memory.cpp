#include "parallel/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

namespace pairfuse {
namespace {

/// The machine's memory, or less if a control group limits it, as Slurm's --mem and containers do.
double machine_memory() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  std::ifstream groups("/proc/self/cgroup");
  // A line is id:controllers:path, with no controllers named in version 2.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    const std::filesystem::path root = "/sys/fs/cgroup/" + controllers;
    for (std::filesystem::path group = std::filesystem::path(path).relative_path();;
         group = group.parent_path()) {
      std::ifstream file(root / group / (controllers.empty() ? "memory.max" : "memory.limit_in_bytes"));
      if (double limit = 0; file >> limit) bytes = std::min(bytes, limit);
      if (group.empty()) break;
    }
  }
  return bytes;
}

}  // namespace

double total_memory(const Communicator& comm) {
  int ranks_here = 1;
  if (comm.size() > 1) {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(comm.handle(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &ranks_here);
    MPI_Comm_free(&machine);
  }
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return comm.sum(std::min(machine_memory() / ranks_here, static_cast<double>(address_space.rlim_cur)));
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
