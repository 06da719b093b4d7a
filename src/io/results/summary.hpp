#pragma once

#include <string>

#include "report/run_facts.hpp"

namespace pairfuse {

/// A text as a JSON string.
std::string json_text(const std::string& text);

/// Collective. Writes summary.json.
void write_summary(const Communicator& comm, const std::string& path, const Result& result,
                   const RunFacts& facts);

}  // namespace pairfuse
