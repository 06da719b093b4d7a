#pragma once

#include <map>

#include "io/input.hpp"
#include "report/wording.hpp"

namespace pairfuse {

/// A column of this name numbers the caller's rows from 0, so that units keep their numbers when some are
/// left out.
inline constexpr std::string_view kRowColumn = ".row";

/// How a language writes the arguments of a call.
struct ArgumentSyntax {
  std::string equals;
  std::string yes;
  std::string no;
  /// The word for an option, unless that is its name with underscores. One with a space is a description.
  std::map<std::string, std::string, std::less<>> words = {};

  [[nodiscard]] std::string word(std::string_view option) const;
  /// This is a `Spelling`.
  std::string operator()(std::string_view option, std::string_view value) const;
};

/// All that a caller says about a fit, but for data that are in memory. Errors are InputError.
struct Request {
  /// The library's table of options and those on the results' folder, tied to this object.
  std::vector<Option> table();
  /// Sets an option from the text of its value, or of each value of a list. In `name`, underscores and dots
  /// stand for dashes, and a last underscore is ignored. A switch takes "true" or "false".
  void set(std::string_view name, const std::vector<std::string>& texts);
  /// Sorts out what the options mean together, and checks them.
  void finish();

  InputFiles files;
  Options options;
  std::string graph;  ///< A kind of graph, or a file.
  std::string out;    ///< The folder for the results and the checkpoints, or nothing.
  bool force = false;

  // What the report and the summary say about the call.
  std::vector<std::string> command;  ///< The words after `pairfuse fit`, if the program was run.
  std::string config;                ///< The file that some options came from.
  /// Of the texts that the caller is shown. Of this, the files take only the spelling of options.
  Wording wording;
  /// Each option's name, and its value as JSON. Left empty, they are those of `table`.
  std::vector<std::pair<std::string, std::string>> values;
};

}  // namespace pairfuse
