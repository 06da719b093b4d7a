#pragma once

#include <string>
#include <utility>
#include <vector>

#include "pairfuse/result.hpp"
#include "parallel/communicator.hpp"

namespace pairfuse {

/// What summary.json says about the run, beyond its result.
struct RunFacts {
  double read_seconds = 0;
  double fit_seconds = 0;
  double write_seconds = 0;
  /// The parts of reading and writing spent on messages.
  double read_communication = 0;
  double write_communication = 0;
  std::vector<std::string> notes;
  /// Each option's name and value, as JSON.
  std::vector<std::pair<std::string, std::string>> options;
};

/// A text as a JSON string.
std::string json_text(const std::string& text);

/// Collective. Writes summary.json.
void write_summary(const Communicator& comm, const std::string& path, const Result& result,
                   const RunFacts& facts);

}  // namespace pairfuse
