#include "parallel/stop.hpp"

#include <deque>
#include <utility>

#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

struct Watch {
  std::function<bool()> is_requested;
  int ranks = 0;  // 0 if no rank watches.
  bool may_leave_alone = false;
  bool has_been_requested = false;
};

/// The last is in force. There are several if a fit's callback starts another fit.
thread_local std::deque<Watch> watches;  // NOLINT(bugprone-throwing-static-initialization)

bool is_stop_requested() {
  Watch& watch = watches.back();
  if (!watch.has_been_requested && watch.is_requested) watch.has_been_requested = watch.is_requested();
  return watch.has_been_requested;
}

[[noreturn]] void stop() { throw Interrupted("stopped on request"); }

}  // namespace

StopScope::StopScope(const Communicator& comm, std::function<bool()> is_requested) {
  const int ranks = comm.any(is_requested != nullptr) ? comm.size() : 0;
  watches.push_back({std::move(is_requested), ranks, ranks == 1});
}

StopScope::~StopScope() { watches.pop_back(); }

void heed_stop(const Communicator& comm) {
  if (watches.empty()) return;
  // Only some of the run's ranks, such as one that works alone, cannot stop for all.
  if (comm.size() != watches.back().ranks) {
    if (comm.size() == 1) heed_stop();
  } else if (comm.any(is_stop_requested())) {
    stop();
  }
}

void heed_stop() {
  if (!watches.empty() && watches.back().may_leave_alone && is_stop_requested()) stop();
}

void stoppable(const Communicator& comm, const std::function<void()>& step) {
  if (watches.empty() || comm.size() != watches.back().ranks) return step();
  const bool could_leave_alone = std::exchange(watches.back().may_leave_alone, true);
  try {
    step();
  } catch (const Interrupted&) {
    watches.back().has_been_requested = true;
  }
  watches.back().may_leave_alone = could_leave_alone;
  heed_stop(comm);
}

}  // namespace pairfuse
