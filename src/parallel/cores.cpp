#include <sched.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "parallel/control_groups.hpp"
#include "parallel/threads.hpp"

namespace pairfuse {

int usable_cores() {
  double cores = std::thread::hardware_concurrency();
#ifdef CPU_COUNT
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  for (const std::filesystem::path& group : control_groups("cpu")) {
    // Version 2 has one file, and version 1 two. No limit is "max" or -1.
    double quota = 0;
    double period = 0;
    const bool is_read = std::ifstream(group / "cpu.max") >> quota >> period ||
                         (std::ifstream(group / "cpu.cfs_quota_us") >> quota &&
                          std::ifstream(group / "cpu.cfs_period_us") >> period);
    if (is_read && quota > 0) cores = std::min(cores, std::ceil(quota / period));
  }
  // Pools of worker processes, such as joblib's, set this to share the cores out.
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    const long limit = std::strtol(text, nullptr, 10);
    if (limit > 0) cores = std::min(cores, static_cast<double>(limit));
  }
  return std::max(static_cast<int>(cores), 1);
}

}  // namespace pairfuse
