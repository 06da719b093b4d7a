#pragma once

#include <functional>
#include <vector>

#include "graph/local_graph.hpp"

namespace pairfuse {

/// An order of work for several sweeps in one pass through memory (time skewing). Each sweep follows the one
/// before as closely as the graph's bandwidth allows, and so finds its data in the cache. Near a cut edge a
/// sweep must wait for other ranks, so each covers less than the one before, and leaves the rest for later.
class Wavefront {
 public:
  /// Whole blocks of nodes or edges.
  struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  /// What the pass does of one sweep.
  struct Stage {
    Range nodes;
    Range edges;
  };
  using Step = std::function<void(std::size_t sweep, Range range)>;

  /// `row_bytes` is the size of a node's coefficients.
  Wavefront(const LocalGraph& graph, std::size_t row_bytes);

  /// The most sweeps in one pass.
  [[nodiscard]] std::size_t depth() const { return stages_.size(); }
  [[nodiscard]] const Stage& stage(std::size_t sweep) const { return stages_[sweep]; }

  /// Takes the node and edge steps of the first `sweeps` stages. The caller then completes the sweeps in
  /// turn.
  void pass(std::size_t sweeps, const Step& step_nodes, const Step& step_edges) const;

 private:
  // The edges of the chunks before c have their ends below above_[c], and the others from below_[c] on.
  std::vector<Local> above_;
  std::vector<Local> below_;
  std::vector<Stage> stages_;
};

}  // namespace pairfuse
