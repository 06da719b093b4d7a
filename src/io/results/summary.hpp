#pragma once

#include <string>

#include "pairfuse/option_table.hpp"
#include "report/run_facts.hpp"

namespace pairfuse {

/// A text as a JSON string.
std::string json_text(const std::string& text);

/// An option's value as JSON.
std::string value_json(const OptionValue& value);

/// Collective. The text of summary.json.
std::string summary_text(const Communicator& comm, const Result& result, const RunFacts& facts);

struct StoredSummary {
  std::string words;  ///< The notes, and what was found.
  Result result;      ///< Only its shared estimates and their errors.
};
/// Throws InputError, naming `path`, if the text is damaged.
StoredSummary read_summary(const std::string& path, const std::string& text);

}  // namespace pairfuse
