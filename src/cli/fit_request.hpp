#pragma once

#include "cli/arguments.hpp"
#include "io/input.hpp"

namespace pairfuse {

/// The options on how tables are written. `decimal_mark` turns the parsed `decimal` into the format's.
void declare_text_format(Arguments& arguments, TextFormat& format, std::string& decimal);
char decimal_mark(const std::string& decimal);

/// All that the words after `pairfuse fit` say.
struct FitRequest {
  /// Ties the options to this request's members.
  void declare(Arguments& arguments);
  /// Sorts out what the parsed options mean together. Throws InputError.
  void finish(const Arguments& arguments);

  InputFiles files;
  Options options;
  std::string out;
  bool force = false;
  bool quiet = false;

 private:
  std::string graph_;
  std::string decimal_;
};

}  // namespace pairfuse
