#pragma once

#include <optional>
#include <string>

#include "parallel/communicator.hpp"

/// What the program needs to know of the batch job around it.
namespace pairfuse {

/// From now on, SIGUSR1 and SIGTERM only make `stop_was_signalled` true.
void catch_stop_signals();
bool stop_was_signalled();

/// A warning, if this is one rank in an allocation of several tasks.
std::optional<std::string> idle_tasks_warning(const Communicator& comm);

}  // namespace pairfuse
