#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pairfuse/options.hpp"
#include "pairfuse/result.hpp"
#include "parallel/communicator.hpp"
#include "report/wording.hpp"

namespace pairfuse {

/// The name of a unit of this rank.
using UnitName = std::function<std::string(std::size_t)>;

/// What the caller of `fit` knows about the run, beyond its result.
struct RunFacts {
  [[nodiscard]] std::string time_in_words(double value) const;

  /// The name of the data, and of its columns in these roles. Each may be empty.
  std::string data;
  std::string response;
  std::string time;
  std::vector<std::string> coordinates;
  bool on_sphere = false;                ///< The coordinates are longitude and latitude.
  std::vector<std::string> base_levels;  ///< column=level, for each level without a dummy.
  UnitName unit_name;
  /// A time as the data spell it. Unset for plain numbers.
  std::function<std::string(double)> time_text;
  /// What followed `pairfuse fit`, quoted for a shell.
  std::vector<std::string> command;
  /// Each option's name and value, as JSON.
  std::vector<std::pair<std::string, std::string>> options;
  std::vector<std::string> notes;  ///< On the input, beside those of the result.
  Wording wording;

  double read_seconds = 0;
  double fit_seconds = 0;
  double write_seconds = 0;
  /// The parts of reading and writing spent on messages.
  double read_communication = 0;
  double write_communication = 0;
};

struct FinishedRun {
  const Options& options;
  const Result& result;
  const RunFacts& facts;
};

/// The result is a penalised estimate, whose clusters are of no interest.
inline bool is_smooth(const Options& options) { return options.select == "smooth"; }

inline constexpr std::array<std::string_view, 6> kPhases{"read",  "graph",  "partition",
                                                         "solve", "select", "write"};
using PhaseSeconds = std::array<double, kPhases.size()>;

/// This rank's seconds in each phase, which add up to the run.
PhaseSeconds phase_seconds(Seconds seconds, const RunFacts& facts);
/// The part of each that went to messages, and to waiting for other ranks.
PhaseSeconds communication_seconds(const Result& result, const RunFacts& facts);

}  // namespace pairfuse
