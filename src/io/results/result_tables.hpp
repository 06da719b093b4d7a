#pragma once

#include "io/results/output_folder.hpp"
#include "report/run_facts.hpp"

namespace pairfuse {

/// unit, cluster and the terms, of which none may take another column's name.
std::vector<std::string> unit_header(const std::vector<std::string>& terms);

/// Collective. Stages units.csv, path.csv, and each other table that the result has rows for.
void write_tables(const Communicator& comm, const OutputFolder& folder, const RunFacts& facts,
                  const Result& result, bool with_trace);

}  // namespace pairfuse
