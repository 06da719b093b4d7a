#pragma once

#include "api/publish.hpp"
#include "select/inference/errors.hpp"
#include "select/selection_problem.hpp"

namespace pairfuse {

/// Fills a Result with what the solver and the selection found. All calls are collective.
class Reporter {
 public:
  Reporter(const Layout& layout, const Design& design, const Fusion& fusion,
           const std::vector<Global>& unit_of_node, Result& result)
      : layout_(layout), design_(design), fusion_(fusion), unit_of_node_(unit_of_node), result_(result) {}

  void report_path(const std::vector<PathFit>& path);
  /// The last fit as it is, for a run that only solves.
  void report_unselected(const std::vector<PathFit>& path);
  /// Moves the reasons for a choice into the result.
  void report_evidence(Choice& choice);
  /// Refits the choice's estimate, and reports it with its errors and scores. Silhouettes are measured on
  /// `points`, a row per node.
  void report_refit(const SelectionProblem& problem, Model& model, Choice& choice, const Matrix& points);
  /// The per-unit fit, the selected one and kMLE, side by side.
  void report_baseline(const SelectionProblem& problem, const Matrix& points);

 private:
  [[nodiscard]] Clustering clustering(const Publisher& publisher, const Grouped& estimate) const;
  [[nodiscard]] Compared describe(const SelectionProblem& problem, std::string name, const Grouped& estimate,
                                  const Matrix& points) const;
  void report_scores(const SelectionProblem& problem, const Grouped& estimate, const Matrix& points);
  void report_errors(const Publisher& publisher, Errors errors);
  /// `unbounded` is per part, and `flags` has those that a search set on the nodes.
  void report_units(const Grouped& estimate, const std::vector<std::uint8_t>& unbounded,
                    std::vector<std::uint8_t> flags = {});

  const Layout& layout_;
  const Design& design_;
  const Fusion& fusion_;
  const std::vector<Global>& unit_of_node_;
  Result& result_;
};

}  // namespace pairfuse
