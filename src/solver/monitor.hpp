#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <utility>

#include "base/stopwatch.hpp"
#include "pairfuse/options.hpp"
#include "pairfuse/result.hpp"
#include "parallel/stop.hpp"

namespace pairfuse {

/// A run's limits, progress and trace, which all methods share. The clock starts with it.
class Monitor {
 public:
  Monitor(Communicator comm, const Options& options) : comm_(std::move(comm)), options_(options) {}

  [[nodiscard]] const Options& options() const { return options_; }

  /// `done` iterations at this λ came before a checkpoint.
  void begin_fit(std::size_t fit, std::size_t fits, double lambda, std::int64_t done) {
    progress_ = {fit, fits, lambda, 0, 0};
    earlier_iterations_ = 0;
    resumed_iterations_ = done;
  }
  /// The count at which a solve starts.
  std::int64_t starting_iterations() { return std::exchange(resumed_iterations_, 0); }
  /// All iterations at the present λ.
  [[nodiscard]] std::int64_t iterations() const { return earlier_iterations_ + progress_.iterations; }
  /// Another solve at the same λ follows this many iterations.
  void go_on_from(std::int64_t iterations) { earlier_iterations_ = iterations; }

  /// Collective. Reports progress, offers a pause, and says which limit has been reached, if any.
  std::optional<Status> limit_reached(std::int64_t iterations, double gap) {
    progress_.iterations = iterations;
    progress_.gap = gap;
    if (options_.progress) options_.progress(progress_);
    const bool is_out_of_time = options_.max_seconds && comm_.any(clock_.seconds() >= *options_.max_seconds);
    if (pause) {
      pause(is_out_of_time);
    } else {
      heed_stop(comm_);
    }
    if (iterations >= options_.max_iterations) return Status::iteration_limit;
    return is_out_of_time ? std::optional(Status::time_limit) : std::nullopt;
  }

  /// Adds a row to the trace. All rows of a run must have the same measures.
  void record(std::int64_t iteration, std::initializer_list<std::pair<const char*, double>> measures) {
    if (trace_.columns.empty()) {
      trace_.columns = {"lambda", "iteration"};
      for (const auto& measure : measures) trace_.columns.emplace_back(measure.first);
    }
    trace_.values.insert(trace_.values.end(),
                         {progress_.lambda, static_cast<double>(earlier_iterations_ + iteration)});
    for (const auto& measure : measures) trace_.values.push_back(measure.second);
  }

  /// Drops the rows of the latest λ, whose fit is being replaced.
  void forget(double lambda) {
    std::vector<double>& values = trace_.values;
    while (!values.empty() && values[values.size() - trace_.columns.size()] == lambda)
      values.resize(values.size() - trace_.columns.size());
  }

  Trace& trace() { return trace_; }

  /// Collective. Called wherever the solver's state could be saved. If set, it must heed a request to stop.
  std::function<void(bool is_out_of_time)> pause;

 private:
  Communicator comm_;
  const Options& options_;
  Stopwatch clock_;
  Progress progress_;
  std::int64_t earlier_iterations_ = 0;
  std::int64_t resumed_iterations_ = 0;
  Trace trace_;
};

}  // namespace pairfuse
