#pragma once

#include "base/stopwatch.hpp"
#include "pairfuse/options.hpp"

namespace pairfuse {

/// Shows progress on standard error: one live line on a terminal, and a plain line now and then in a log.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const Progress& progress);

 private:
  bool is_live_;
  bool has_shown_ = false;
  Stopwatch clock_;
  double next_time_;
};

}  // namespace pairfuse
