#pragma once

#include "io/results/output_folder.hpp"
#include "report/run_facts.hpp"

/// Each table is staged only if the result has rows for it. The calls are collective.
namespace pairfuse {

/// clusters.csv, shared.csv, contrasts.csv and membership.csv.
void write_estimate_tables(const Communicator& comm, const OutputFolder& folder, const Result& result);

/// candidates.csv, segments.csv and bootstrap.csv.
void write_evidence_tables(const Communicator& comm, const OutputFolder& folder, const RunFacts& facts,
                           const Result& result);

}  // namespace pairfuse
