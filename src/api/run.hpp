#pragma once

#include "api/checkpoint/checkpointer.hpp"
#include "api/comparison.hpp"
#include "api/standardise.hpp"
#include "select/selection_problem.hpp"

namespace pairfuse {

class Reporter;

/// One call of `fit`: its steps, and what each leaves for the next. All calls are collective.
class Run {
 public:
  /// Checks the problem, and prepares its rows for the model.
  Run(const Communicator& comm, Problem problem, const Options& options,
      const std::function<void(const std::string&)>& on_fingerprint);

  Result run() &&;

 private:
  /// Charges the time since the last call to a phase, but for that of checkpoints.
  void end_phase(double Seconds::*phase);

  void build_graph();
  /// Moves the units to the ranks that are to solve for them, where they are called nodes.
  void partition();
  [[nodiscard]] double expected_sweeps() const;
  [[nodiscard]] Matrix on_nodes(Matrix per_unit) const;

  /// Makes the model and the penalised problem.
  void set_up_fusion();
  void set_correlation();
  [[nodiscard]] double estimate_path_correlation(const Regression& regression) const;
  void solve();

  void select();
  void select_partition(const SelectionProblem& selection, Reporter& reporter);
  Choice choose(const SelectionProblem& selection);
  void compare_with_truth(const Grouped& estimate);
  /// Each unit's values, in the data's own units.
  [[nodiscard]] Matrix own_values() const;

  Stopwatch clock_;
  const Communicator& comm_;
  const Options& options_;
  const ModelType type_;
  Problem problem_;
  Ownership units_;
  Checkpointer checkpointer_;
  Prepared prepared_;
  Shape shape_;
  UnitPoints points_;
  std::optional<FirstFits> first_fits_;
  std::optional<Layout> layout_;
  std::unique_ptr<Model> model_;
  std::optional<Fusion> fusion_;
  std::vector<PathFit> path_;
  std::vector<Global> unit_of_node_;
  Result result_;
  bool has_own_weights_ = false;
  bool has_freed_graph_ = false;
};

}  // namespace pairfuse
