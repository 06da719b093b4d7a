#pragma once

#include "report/run_facts.hpp"

namespace pairfuse {

/// Then the checkpoint is kept, for `--resume`.
bool ran_out_of_time(const Result& result);

/// Collective. What was read, what was found and why, and where it is if there is a folder.
std::string closing_text(const Communicator& comm, const FinishedRun& run, Global rows,
                         const std::string& folder);

}  // namespace pairfuse
