#pragma once

#include "cli/arguments.hpp"
#include "io/input.hpp"

namespace pairfuse {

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
