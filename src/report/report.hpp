#pragma once

#include "report/run_facts.hpp"

namespace pairfuse {

/// Collective. The text of report.html on rank 0, and nothing on the others, for a run that did more than
/// solve. It is made from summaries and samples whose size does not grow with the data.
std::string report_page(const Communicator& comm, const FinishedRun& run);

}  // namespace pairfuse
