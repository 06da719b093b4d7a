#pragma once

#include "io/input.hpp"
#include "io/results/summary.hpp"

namespace pairfuse {

/// A finished run that selected or refitted a partition.
struct FinishedRun {
  /// What followed `pairfuse fit`.
  const std::vector<std::string>& words;
  const InputFiles& files;
  const Options& options;
  const UnitNames& names;
  const Result& result;
  const RunFacts& facts;
};

/// Collective. Writes report.html, from summaries and samples whose size does not grow with the data.
void write_report(const Communicator& comm, const std::string& path, const FinishedRun& run);

}  // namespace pairfuse
