#include "cli/job.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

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

}  // namespace pairfuse
