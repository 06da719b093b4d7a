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
#include "parallel/control_groups.hpp"

namespace pairfuse {
namespace {

/// The machine's memory, or less if a control group limits it, as Slurm's --mem and containers do.
double machine_memory() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const std::filesystem::path& group : control_groups("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (double limit = 0; std::ifstream(group / file) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace

double total_memory(const Communicator& comm) {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  const int ranks_in_process = comm.is_mpi() ? 1 : comm.size();
  return comm.sum(std::min(machine_memory() / comm.ranks_on_machine(),
                           static_cast<double>(address_space.rlim_cur) / ranks_in_process));
}

Global peak_resident_bytes() {
#ifdef __APPLE__
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
#else
  // Unlike getrusage, this leaves out the process that started this one.
  std::ifstream status("/proc/self/status");
  Global kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
#endif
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
