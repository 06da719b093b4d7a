#pragma once

/// What the program needs to know of the batch job around it.
namespace pairfuse {

/// From now on, SIGUSR1 and SIGTERM only make `stop_was_signalled` true.
void catch_stop_signals();
bool stop_was_signalled();

}  // namespace pairfuse
