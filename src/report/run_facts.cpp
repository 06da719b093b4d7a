#include "report/run_facts.hpp"

#include <fmt/format.h>

namespace pairfuse {
namespace {

/// Checkpoints count as writing.
PhaseSeconds by_phase(double read, const Seconds& seconds, double write) {
  return {read, seconds.graph, seconds.partition, seconds.solve, seconds.select, write + seconds.checkpoint};
}

}  // namespace

PhaseSeconds phase_seconds(Seconds seconds, const RunFacts& facts) {
  // Freeing the solver's memory comes after its last phase, and is counted with it.
  seconds.select = facts.fit_seconds - seconds.graph - seconds.partition - seconds.solve - seconds.checkpoint;
  return by_phase(facts.read_seconds, seconds, facts.write_seconds);
}

PhaseSeconds communication_seconds(const Result& result, const RunFacts& facts) {
  return by_phase(facts.read_communication, result.communication, facts.write_communication);
}

std::string RunFacts::time_in_words(double value) const {
  return time_text ? time_text(value) : fmt::format("{:.15g}", value);
}

}  // namespace pairfuse
