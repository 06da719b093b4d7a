#pragma once

#include "cli/arguments.hpp"
#include "session/request.hpp"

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

  Request request;
  bool quiet = false;

 private:
  std::string decimal_;
};

}  // namespace pairfuse
