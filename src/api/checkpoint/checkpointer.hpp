#pragma once

#include <optional>

#include "api/checkpoint/table_file.hpp"
#include "graph/builder.hpp"
#include "graph/layout.hpp"
#include "pairfuse/error.hpp"
#include "parallel/stop.hpp"
#include "select/path/path.hpp"

namespace pairfuse {

/// Says when a run saves its work, and what it takes up from an earlier one. All calls are collective, and do
/// nothing if the options name no file.
class Checkpointer {
 public:
  /// A path being solved.
  struct Work {
    const Layout& layout;
    bool has_own_weights;  ///< They came with the graph, and so are part of the input.
    Shape shape;
    Solver& solver;
    Monitor& monitor;
    Path& path;
    const Result& result;
  };

  /// Throws InputError if there is a checkpoint to resume, but for other data or options.
  Checkpointer(const Communicator& comm, const Options& options, const Ownership& units,
               const Problem& problem, const std::function<void(const std::string&)>& on_fingerprint);

  /// The graph, if the checkpoint has it and it takes a search to build. An approximate search could also
  /// find another one.
  [[nodiscard]] std::optional<BuiltGraph> saved_graph(const GraphSpec& spec, const Ownership& units) const;
  [[nodiscard]] std::optional<double> saved_correlation() const;

  /// Loads the checkpoint, if any, and has the monitor save the work from now on. Returns how many fits were
  /// finished.
  std::optional<Global> attach(const Work& work);
  /// The path is solved.
  void finish(const Work& work);
  /// For a stop that came after `finish`, when the path's fits are among these: saves the path if that is
  /// still to be done, and throws Interrupted.
  [[noreturn]] void stop(std::vector<PathFit> fits);

  /// On writing and reading checkpoints.
  struct Spent {
    double seconds = 0;
    double communication = 0;
  };
  [[nodiscard]] const Spent& spent() const { return spent_; }

 private:
  /// The part of the work that outlives the solver.
  struct Setting {
    const Layout& layout;
    bool has_own_weights;
    Shape shape;
    const Result& result;
  };

  void timed(const std::function<void()>& step);
  void require_same(const std::string& lines) const;
  /// Returns whether it did.
  bool save_if(bool is_due, double after_seconds, const Work& work);
  /// `solving` is needed only while the path has a λ that is being solved.
  void save(const Path& path, const Trace& trace, const Work* solving) const;
  [[nodiscard]] Interrupted interrupted(std::size_t fits) const;
  void load(const TableReader& file, const Work& work) const;

  Communicator comm_;
  const Checkpoints& settings_;
  const std::function<bool()>& stop_requested_;
  // During the path a stop must wait for a pause, where the work can be saved, so this scope watches nothing.
  std::optional<StopScope> until_pause_;
  std::string fingerprint_;
  std::optional<TableReader> saved_;
  std::optional<Setting> setting_;
  Path finished_;                         // Without its fits, which the selection takes over,
  std::vector<double> finished_lambdas_;  // and among which it may put others.
  bool is_finished_path_unsaved_ = false;
  Stopwatch unsaved_;
  bool is_out_of_time_ = false;
  Spent spent_;
};

}  // namespace pairfuse
