#include "parallel/memory.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>

#include "pairfuse/error.hpp"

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

void require_room(const Communicator& comm, double edges, std::size_t stride) {
  constexpr double kGibibyte = 1 << 30;
  constexpr double kMostEdgesPerRank = 1e9;
  const double needed = edges * (60 + 8 * static_cast<double>(stride));
  const double present = total_memory(comm);
  if (needed > present) {
    throw InputError(
        fmt::format("a graph of {:.0f} edges needs about {:.1f} GiB, and this job has {:.1f} GiB. Use a "
                    "sparser graph, such as --graph knn:10, or more nodes",
                    edges, needed / kGibibyte, present / kGibibyte));
  }
  if (edges > kMostEdgesPerRank * comm.size()) {
    throw InputError(
        fmt::format("a graph of {:.0f} edges needs at least {:.0f} ranks, since each takes at most 10^9",
                    edges, std::ceil(edges / kMostEdgesPerRank)));
  }
}

}  // namespace pairfuse
