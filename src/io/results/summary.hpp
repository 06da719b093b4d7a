#pragma once

#include <array>
#include <string>
#include <string_view>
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

inline constexpr std::array<std::string_view, 6> kPhases{"read",  "graph",  "partition",
                                                         "solve", "select", "write"};
using PhaseSeconds = std::array<double, kPhases.size()>;

/// This rank's seconds in each phase, which add up to the run.
PhaseSeconds phase_seconds(Seconds seconds, const RunFacts& facts);
/// The part of each that went to messages, and to waiting for other ranks.
PhaseSeconds communication_seconds(const Result& result, const RunFacts& facts);

/// A text as a JSON string.
std::string json_text(const std::string& text);

/// Collective. Writes summary.json.
void write_summary(const Communicator& comm, const std::string& path, const Result& result,
                   const RunFacts& facts);

}  // namespace pairfuse
