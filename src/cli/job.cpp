#include "cli/job.hpp"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace pairfuse {
namespace {

// Atomic, since one of Open MPI's threads may be the one that takes the signal.
std::atomic<bool> is_signalled = false;

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { is_signalled = true; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGTERM}) sigaction(signal, &action, nullptr);
}

bool stop_was_signalled() { return is_signalled; }

std::optional<std::string> idle_tasks_warning(const Communicator& comm) {
  const char* tasks = std::getenv("SLURM_NTASKS");
  const long count = tasks == nullptr ? 0 : std::strtol(tasks, nullptr, 10);
  if (comm.size() > 1 || count < 2) return std::nullopt;
  return fmt::format(
      "This run has 1 rank, but its Slurm allocation has {} tasks. To use them all, start it with srun "
      "--mpi=pmix.",
      count);
}

}  // namespace pairfuse
